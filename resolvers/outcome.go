package resolvers

// Outcome is extensions.outcome: what a client is told became of its write.
type Outcome string

// The outcomes.
const (
	Done Outcome = "DONE"
	// Failed means that nothing changed.
	Failed  Outcome = "FAILED"
	Unknown Outcome = "UNKNOWN"
)

// Outcome returns what became of a write that ended in the error.
func (e *Error) Outcome() Outcome {
	switch {
	case e.Code == OutcomeUnknown:
		return Unknown
	case e.NotTaken():
		return Failed
	case e.Delivery == Accepted:
		return Done
	}
	return Unknown
}
