package graph

import "time"

// publicUntil returns [Payload.PublicUntil] for a whole response with some losses.
func (x *execution) publicUntil(losses []loss) (until time.Time) {
	if len(losses) > 0 || x.tree.readHeaders {
		return time.Time{}
	}
	for _, c := range x.scheduler.calls {
		if c.state != completed || c.err != nil || c.reply.PublicUntil.IsZero() {
			return time.Time{}
		}
		until = earlier(until, c.reply.PublicUntil)
	}
	return until
}
