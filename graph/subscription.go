package graph

import (
	"context"
	"slices"
	"time"

	"github.com/mainstay/mainstay/graph/document"
	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

const (
	// While an event waits for its calls, one more is started every readAheadEvery, up to maxEventsAhead.
	// So a slow field delays each event once, and not also every event behind it.
	readAheadEvery = time.Millisecond
	maxEventsAhead = 1024
)

// subscribe opens the root field's stream and runs the selection on each event.
func (x *execution) subscribe(yield func(Payload) bool) {
	root := x.tree.op.plan.Root
	if len(root.Fields) != 1 || !root.Fields[0].Calls {
		x.refuse(resolvers.Errorf(document.ValidationFailed, "A subscription must select exactly one stream."), nil, yield)
		return
	}
	ctx, cancel := context.WithCancel(x.ctx)
	defer cancel()
	s := subscription{ctx: ctx, op: x.tree.op, caller: x.tree.caller, field: root.Fields[0], yield: yield}
	events, err := x.openStream(ctx, s.field)
	switch {
	case err != nil:
		x.refuse(resolvers.AsError(err), s.field, yield)
	case s.field.Type.Tracked:
		s.answerOverlapping(events)
	default:
		for v := range events {
			if !s.answer(s.newEvent(v)) {
				return
			}
		}
	}
}

func (x *execution) openStream(ctx context.Context, f *plan.Field) (resolvers.Events, error) {
	x.retain() // for good: the stream keeps its input
	x.tree.op.budget.Renew()
	x.tree.open(&x.tree.root, x.tree.op.plan.Root)
	s, err := x.scheduler.newStep([]*fieldState{x.tree.state(f)}, []*node{x.tree.root.addChild(f)})
	if err != nil {
		return nil, err
	}
	in := s.input(0, 1)
	in.Meter = nil // its expressions run for every event, and that must not add up
	request, err := s.prepare(in)
	if request == nil {
		if err == nil {
			err = resolvers.Errorf(resolvers.BadUserInput, "An argument that %s needs is null.", f.Name)
		}
		return nil, err
	}
	return x.scheduler.guard.Subscribe(ctx, new(s.call(in, request)))
}

// subscription answers the events of an open stream, in their order.
type subscription struct {
	ctx    context.Context
	op     *Operation
	caller *resolvers.Caller
	field  *plan.Field
	yield  func(Payload) bool
}

func (s *subscription) newEvent(v value.Value) *execution {
	x := newExecution(s.ctx, s.op, s.caller)
	x.tree.open(&x.tree.root, s.op.plan.Root)
	x.tree.load(x.tree.root.addChild(s.field), v)
	return x
}

// answer sends an event's response, and reports whether the client wants more.
func (s *subscription) answer(x *execution) (more bool) {
	defer x.close()
	x.respond(func(p Payload) bool {
		p.Last = false
		more = s.yield(p)
		return more
	})
	return more
}

// loadingEvent is an event whose execution another goroutine has, until that closes loaded.
type loadingEvent struct {
	*execution
	loaded   chan struct{}
	panicked any
}

// answerOverlapping answers events that may need calls. It reads ahead only while the
// oldest event waits for those, so a client that is slow to read still slows the stream.
func (s *subscription) answerOverlapping(events resolvers.Events) {
	ctx, cancel := context.WithCancel(s.ctx)
	s.ctx = ctx
	var loading []*loadingEvent
	defer func() {
		cancel()
		for _, e := range loading {
			<-e.loaded
			e.close()
		}
	}()
	stream, panicked := relay(ctx, events)
	ticker := time.NewTicker(readAheadEvery)
	defer ticker.Stop()
	for mayRead := true; stream != nil || len(loading) > 0; {
		var next <-chan value.Value
		var oldest <-chan struct{}
		var tick <-chan time.Time
		if len(loading) > 0 {
			oldest = loading[0].loaded
		}
		if mayRead || len(loading) == 0 {
			next = stream
		} else if len(loading) < maxEventsAhead {
			tick = ticker.C
		}
		select {
		case v, ok := <-next:
			if mayRead = false; !ok {
				stream = nil
			} else if x := s.newEvent(v); len(loading) > 0 || x.tree.initial.waiting > 0 {
				loading = append(loading, loadInBackground(x))
			} else if !s.answer(x) {
				return
			}
		case <-oldest:
			e := loading[0]
			if loading = slices.Delete(loading, 0, 1); e.panicked != nil {
				e.close()
				panic(e.panicked)
			}
			if !s.answer(e.execution) {
				return
			}
		case <-tick:
			mayRead = s.op.budget.HasRoom()
		case <-ctx.Done():
			return
		}
	}
	if *panicked != nil {
		panic(*panicked)
	}
}

func loadInBackground(x *execution) *loadingEvent {
	e := &loadingEvent{execution: x, loaded: make(chan struct{})}
	go func() {
		defer close(e.loaded)
		defer func() { e.panicked = recover() }()
		x.awaitInitial()
	}()
	return e
}

// relay turns events into a channel. Once that is closed, panicked points to what the stream panicked with, or to nil.
func relay(ctx context.Context, events resolvers.Events) (_ <-chan value.Value, panicked *any) {
	stream, panicked := make(chan value.Value), new(any)
	go func() {
		defer close(stream)
		defer func() { *panicked = recover() }()
		for v := range events {
			select {
			case stream <- v:
			case <-ctx.Done():
				return
			}
		}
	}()
	return stream, panicked
}
