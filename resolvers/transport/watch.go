package transport

import (
	"context"
	"sync"
	"time"
)

// watchAfter is how long an exchange may run on once it has been cancelled. Its deadline is always kept.
const watchAfter = 100 * time.Millisecond

// watch interrupts a connection when the context of its exchange ends. It leaves the context alone until
// the exchange has proved slow, since [context.AfterFunc] on every call shows on the `page` row of scripts/bench.
type watch struct {
	timer     *time.Timer
	interrupt func()

	mu   sync.Mutex
	ctx  context.Context // nil between exchanges
	stop func() bool
}

func (w *watch) begin(ctx context.Context) {
	w.mu.Lock()
	w.ctx = ctx
	w.mu.Unlock()
	wait := watchAfter
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline))
	}
	if w.timer == nil {
		w.timer = time.AfterFunc(wait, w.follow)
	} else {
		w.timer.Reset(wait)
	}
}

func (w *watch) follow() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ctx != nil && w.stop == nil {
		w.stop = context.AfterFunc(w.ctx, w.interrupt)
	}
}

// end reports whether the connection has been spared.
func (w *watch) end() bool {
	w.timer.Stop()
	w.mu.Lock()
	defer w.mu.Unlock()
	stop := w.stop
	w.ctx, w.stop = nil, nil
	return stop == nil || stop()
}
