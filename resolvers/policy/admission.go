package policy

import (
	"sync/atomic"
	"time"
)

// Verdict is what a gateway can afford to do with a request.
type Verdict int32

// The verdicts, from the best to the worst.
const (
	// Serve runs the whole operation.
	Serve Verdict = iota
	// Shed runs it with Caller.Shed set.
	Shed
	// Refuse answers at once with 503, OVERLOADED and [RetryAfter].
	Refuse
)

// RetryAfter is how long a refused client should wait.
const RetryAfter = time.Second

// Admission senses that the gateway itself is saturated. A nil Admission serves everything.
type Admission struct{ verdict atomic.Int32 }

// Admit judges one request. Call it before any work on the request.
func (a *Admission) Admit() Verdict {
	if a == nil {
		return Serve
	}
	return Verdict(a.verdict.Load())
}
