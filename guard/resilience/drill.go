package resilience

import (
	"errors"
	"time"

	"github.com/mainstay/mainstay/resolvers"
)

var errDrill = errors.New("the request asked for this failure as a drill")

// drillFor returns the caller's drill for the call's field, or else for its service.
func drillFor(call *resolvers.Call) (found resolvers.Drill, ok bool) {
	if call.Input.Caller == nil {
		return found, false
	}
	for _, drill := range call.Input.Caller.Drills {
		if drill.Target == call.Field.Coordinate {
			return drill, true
		}
		if drill.Target == call.Field.Service && drill.Target != "" {
			found, ok = drill, true
		}
	}
	return found, ok
}

// runDrill fails or stalls. It comes before all that other callers share, so they
// feel nothing of it. After a stall that it survives, the call is an ordinary one.
func runDrill(drill resolvers.Drill, timeout time.Duration) *resolvers.Error {
	if drill.Stall == 0 {
		return rejected(resolvers.UpstreamError, errDrill)
	}
	time.Sleep(min(drill.Stall, timeout))
	if drill.Stall >= timeout {
		return rejected(resolvers.Timeout, errDrill)
	}
	return nil
}
