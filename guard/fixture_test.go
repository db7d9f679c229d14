package guard_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/guard/cache"
	"github.com/mainstay/mainstay/guard/drill"
	"github.com/mainstay/mainstay/guard/resilience"
	"github.com/mainstay/mainstay/guard/switches"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/route"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

const (
	core    = true
	nonCore = false
	ms      = time.Millisecond
	ok      = resolvers.Code("")
)

var discard = slog.New(slog.DiscardHandler)

// handler plays a service.
type handler func(ctx context.Context, in resolvers.Input) (*resolvers.Reply, error)

// rig is the chain of guards, without writes, before one field of one service, "shop".
type rig struct {
	tb         testing.TB
	cfg        *config.Config
	settings   *config.Service
	switches   *switches.Switches
	cache      *cache.Cache
	resilience *resilience.Guard
	guard      resolvers.Guard
	field      *schema.Field
	handler    atomic.Pointer[handler]
	ids        atomic.Int64
	hits       atomic.Int64
	running    sync.WaitGroup
}

// run runs a test on virtual time.
func run(t *testing.T, test func(r *rig)) {
	t.Helper()
	runWith(t, nil, test)
}

func runWith(t *testing.T, store switches.Store, test func(r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, store)
		test(r)
		r.running.Wait()
		time.Sleep(time.Minute) // Calls that were given up on run out.
	})
}

func newRig(tb testing.TB, store switches.Store) *rig {
	r := &rig{tb: tb, cfg: config.Default(), switches: switches.New(store, discard), cache: cache.New(cache.Options{}), field: newField("Product.reviews")}
	tb.Cleanup(r.switches.Close)
	tb.Cleanup(r.cache.Close)
	r.reload(func(*config.Service) {})
	r.serve(answerAfter(0))
	return r
}

func newField(coordinate string) *schema.Field {
	return &schema.Field{
		Coordinate: coordinate, Service: "shop", Source: &schema.HTTP{URL: &route.Template{}},
		Def: &ast.FieldDefinition{Type: ast.NonNullNamedType("Thing", nil)},
	}
}

// reload makes a new guard from a changed copy of the service's settings.
func (r *rig) reload(change func(*config.Service)) {
	settings := config.DefaultService("shop")
	if r.settings != nil {
		*settings = *r.settings
	}
	change(settings)
	r.settings, r.cfg.Services = settings, map[string]*config.Service{"shop": settings}
	r.resilience = resilience.New(r.cfg, r.resilience, discard)
	r.cache.Activate(r.cfg.Limits.Cache, nil)
	r.guard = r.switches.Guard(drill.Guard(r.cache.Guard(r.resilience, nil)))
}

func (r *rig) serve(h handler) { r.handler.Store(&h) }

// call prepares a call of the rig's field.
func (r *rig) call(isCore bool, changes ...func(*resolvers.Input)) *resolvers.Call {
	in := resolvers.Input{Caller: &resolvers.Caller{}, Parents: []value.Value{{}}}
	for _, change := range changes {
		change(&in)
	}
	return &resolvers.Call{
		Field: r.field, Resolver: r, Input: in, Request: &request{r, in},
		Core: isCore, Timeout: r.field.TimeoutFor(isCore), Owner: &page{},
	}
}

func as(user string) func(*resolvers.Input) {
	return func(in *resolvers.Input) { in.Caller.Header = http.Header{"Authorization": {user}} }
}

// id makes the call's input differ from others'.
func id(n int) func(*resolvers.Input) {
	return func(in *resolvers.Input) { in.Parents = []value.Value{value.NewInt(int64(n))} }
}

// newID gives the call an input that no call has had.
func (r *rig) newID(in *resolvers.Input) { id(int(r.ids.Add(1)))(in) }

func from(address, connection string) func(*resolvers.Input) {
	return func(in *resolvers.Input) { in.Caller.Address, in.Caller.Connection = address, connection }
}

func inRequest(requestID string) func(*resolvers.Input) {
	return func(in *resolvers.Input) { in.Caller.RequestID = requestID }
}

func keys(json string) func(*resolvers.Input) {
	return func(in *resolvers.Input) { in.Keys = list(json) }
}

func list(json string) (items []value.Value) {
	for _, item := range value.FromJSON([]byte(json)).Items() {
		items = append(items, item)
	}
	return items
}

// outcome is how a call ended.
type outcome struct {
	code resolvers.Code
	err  *resolvers.Error
	// text is the items as JSON, a failed one as its code.
	text string
	took time.Duration
}

func (r *rig) send(call *resolvers.Call) outcome {
	start := time.Now()
	reply, err := r.guard.Send(context.Background(), call)
	o := outcome{took: time.Since(start)}
	if err != nil {
		o.err = resolvers.AsError(err)
		o.code = o.err.Code
		return o
	}
	for i := range call.Len() {
		if v := call.Item(reply, i); v.Err() != nil {
			o.text += " " + string(resolvers.AsError(v.Err()).Code)
		} else {
			o.text += " " + v.String()
		}
	}
	o.text = o.text[1:]
	return o
}

// start sends a call in the background, lets it get as far as it can, and returns a wait for its outcome.
func (r *rig) start(call *resolvers.Call) func() outcome {
	done := make(chan outcome, 1)
	r.running.Go(func() { done <- r.send(call) })
	synctest.Wait()
	return sync.OnceValue(func() outcome { return <-done })
}

func (r *rig) repeat(n int, isCore bool) {
	for range n {
		r.send(r.call(isCore))
	}
}

func (r *rig) state() resilience.ServiceState { return r.resilience.Snapshot()[0] }

func expect[T comparable](r *rig, what string, got, want T) {
	r.tb.Helper()
	if got != want {
		r.tb.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (r *rig) Traits() resolvers.Traits { return resolvers.Traits{} }

func (r *rig) Prepare(in resolvers.Input) (resolvers.Request, error) { return &request{r, in}, nil }

type request struct {
	rig *rig
	in  resolvers.Input
}

func (q *request) Key() string {
	if q.in.Keys == nil && q.in.Parents[0].IsNull() {
		return "root"
	}
	return fmt.Sprint(q.in.Keys, q.in.Parents)
}

func (q *request) Credentials() string { return q.in.Caller.Header.Get("Authorization") }

func (q *request) Read(reply *resolvers.Reply) value.Value { return reply.Body }

func (q *request) Send(ctx context.Context) (*resolvers.Reply, error) {
	q.rig.hits.Add(1)
	return (*q.rig.handler.Load())(ctx, q.in)
}

func (q *request) Subscribe(ctx context.Context) (resolvers.Events, error) {
	reply, err := q.Send(ctx)
	return func(yield func(value.Value) bool) {
		for ctx.Err() == nil && yield(reply.Body) {
			time.Sleep(time.Second)
		}
	}, err
}

func pause(ctx context.Context, d time.Duration) error {
	if d == 0 {
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return resolvers.Wrap(resolvers.Timeout, ctx.Err())
	}
}

// answerAfter answers with the caller's name, and for a batch with "name:key" for each key.
func answerAfter(d time.Duration) handler {
	return func(ctx context.Context, in resolvers.Input) (*resolvers.Reply, error) {
		if err := pause(ctx, d); err != nil {
			return nil, err
		}
		user := in.Caller.Header.Get("Authorization")
		reply := &resolvers.Reply{Body: value.NewString(user)}
		for _, key := range in.Keys {
			reply.Items = append(reply.Items, value.NewString(user+":"+key.Text()))
		}
		return reply, nil
	}
}

func status(code int) handler {
	return func(context.Context, resolvers.Input) (*resolvers.Reply, error) {
		return nil, (&resolvers.Classifier{CallerCredentials: true, CallerQuota: true}).FromStatus(code, nil)
	}
}

// ignoreDeadline is a source that takes d whatever its context says.
func ignoreDeadline(d time.Duration) handler {
	return func(ctx context.Context, in resolvers.Input) (*resolvers.Reply, error) {
		time.Sleep(d)
		return answerAfter(0)(ctx, in)
	}
}

// inTurn uses each handler once, and the last from then on.
func inTurn(handlers ...handler) handler {
	var turn atomic.Int64
	return func(ctx context.Context, in resolvers.Input) (*resolvers.Reply, error) {
		return handlers[min(int(turn.Add(1)), len(handlers))-1](ctx, in)
	}
}

func panics(context.Context, resolvers.Input) (*resolvers.Reply, error) { panic("secret") }

// page is the operation that owns a call.
type page struct {
	gone     atomic.Bool
	retained atomic.Int32
}

func (p *page) Retain()         { p.retained.Add(1) }
func (p *page) Release()        { p.retained.Add(-1) }
func (p *page) Abandoned() bool { return p.gone.Load() }

func abandon(call *resolvers.Call) { call.Owner.(*page).gone.Store(true) }
