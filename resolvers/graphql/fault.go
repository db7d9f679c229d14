package graphql

import (
	"strconv"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// fault is a tree of the positions in a reply that failed.
type fault struct {
	err *resolvers.Error
	// atField is set when the error arose at this very position, and explains when it must have made it null.
	atField, explains bool
	below             map[string]*fault
}

// add files an error at the first null along its path. A non-null field that
// fails takes its parent with it, so that may be above the error's own position.
// Of several errors beneath one null, the one that caused it is kept.
func (f *fault) add(data, path value.Value, err *resolvers.Error, root *set) {
	for i, step := range path.Items() {
		key := step.Text()
		if index, bad := strconv.Atoi(key); bad != nil {
			data = data.Get(key)
		} else if index >= 0 && index < data.Len() {
			data = data.Index(index)
		} else {
			return
		}
		if f.below == nil {
			f.below = map[string]*fault{}
		}
		if f.below[key] == nil {
			f.below[key] = &fault{}
		}
		if f = f.below[key]; data.IsNull() {
			if !f.explains {
				f.err, f.atField = err, i == path.Len()-1
				err.Beneath, f.explains = beneath(root, path, i+1)
			}
			return
		}
	}
}

// beneath returns the steps of a path from one on, in the client's response keys,
// and whether all of them are non-null. It returns none of a path that leads to a
// field that the client did not select.
func beneath(root *set, path value.Value, from int) (steps []value.Value, nonNull bool) {
	members := []*member{{sub: root}}
	var at *ast.Type
	nonNull = true
	for i := 1; i < path.Len(); i++ {
		step := path.Index(i).Detach()
		if step.Kind() != value.Number {
			var found []*member
			for _, m := range members {
				found = m.sub.asked(step.Text(), found)
			}
			if members = found; found == nil {
				return nil, from == path.Len()
			}
			step, at = value.NewString(found[0].alias), found[0].result
		} else if at != nil {
			at = at.Elem
		}
		if i >= from {
			steps, nonNull = append(steps, step), nonNull && (at == nil || at.NonNull)
		}
	}
	return steps, nonNull
}
