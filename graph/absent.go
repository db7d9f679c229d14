package graph

import (
	"fmt"
	"strings"

	"github.com/mainstay/mainstay/internal/value"
)

// absentMemberError is the cause of a non-null field's failure when its parent has no
// such member. The names that the parent does have show a missing `select` or
// `keys` at a glance. They are read only if the failure is logged, and the values never.
type absentMemberError struct {
	name   string
	parent value.Value
}

// maxNamesShown keeps a wide object from filling the log.
const maxNamesShown = 20

func (a absentMemberError) Error() string {
	var names []string
	for name := range a.parent.Members() {
		if len(names) == maxNamesShown {
			names = append(names, "…")
			break
		}
		names = append(names, fmt.Sprintf("%.64s", name))
	}
	return fmt.Sprintf("the parent has no member %s; it has {%s}", a.name, strings.Join(names, ", "))
}
