package schema

import (
	"fmt"
	"slices"
	"strings"
)

// Status is how far a recorded write has come: [QUEUED →] RUNNING → DONE | FAILED | UNKNOWN.
type Status string

// The statuses, as clients, operators and the store spell them.
const (
	Queued  Status = "QUEUED"
	Running Status = "RUNNING"
	Done    Status = "DONE"
	Failed  Status = "FAILED"
	Unknown Status = "UNKNOWN"
)

var statuses = []Status{Queued, Running, Done, Failed, Unknown}

// ParseStatus reads a status in any letter case. Empty text gives the empty status.
func ParseStatus(text string) (Status, error) {
	status := Status(strings.ToUpper(text))
	if status != "" && !slices.Contains(statuses, status) {
		return "", fmt.Errorf("%q is not one of %v", text, statuses)
	}
	return status, nil
}

// Final reports whether the status can never change again. UNKNOWN can still be settled.
func (s Status) Final() bool { return s == Done || s == Failed }
