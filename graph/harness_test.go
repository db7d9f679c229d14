package graph_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/batch"
)

// These tests are about when things happen, so they run on synctest's clock, with
// services that are tables. e2e/ runs the same executor against real ones.

// reply is what a service does: after a delay, it gives a body or fails with a code.
// Unless its world keepsTimeouts, it ignores its timeout, as the worst sources do.
type reply struct {
	after time.Duration
	body  string
	code  resolvers.Code
}

// services answers a call named "field", or "field/id" beneath a parent with an
// id, or "field?keys" for a batch. A name that it lacks falls back to the field's.
type services map[string]reply

// world is an engine, and the guard and the resolvers behind it.
type world struct {
	*graph.Engine
	opts          graph.Options
	services      services
	pace          int
	stale         map[string]string
	keepsTimeouts bool
	eventEvery    time.Duration

	mu    sync.Mutex
	start time.Time
	calls []string
	// abandoned counts the calls that ended after their page had given up.
	abandoned atomic.Int32
}

const settings = `
services: {s: {url: "http://127.0.0.1:1"}}
auth: {secret: "0123456789abcdef0123456789abcdef", issuer: i, audience: a}
`

// newWorld loads sdl, in which CALL and BATCH stand for the directives of a call and of a batch by .id.
func newWorld(t testing.TB, sdl string, s services, adjust ...func(*graph.Options)) *world {
	t.Helper()
	sdl = strings.NewReplacer(
		"CALL", `@http(service: "s", get: "/")`,
		"BATCH", `@http(service: "s", get: "/?id={$keys}") @batch(key: ".id", match: ".id")`,
	).Replace(sdl)
	dir := t.TempDir()
	for name, text := range map[string]string{"mainstay.yaml": settings, "schema.graphqls": sdl} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cfg, problems := config.Load(filepath.Join(dir, "mainstay.yaml"))
	loaded, more := schema.Load(cfg, nil)
	if err := append(problems, more...).Err(); err != nil {
		t.Fatal(err)
	}
	w := &world{services: s, pace: 64}
	bound := map[*schema.Field]resolvers.Resolver{}
	for _, object := range loaded.Objects {
		for _, field := range object.Fields {
			if bound[field] = (source{w, field}); field.Batch != nil {
				bound[field] = batch.New(field, bound[field])
			}
		}
	}
	opts := graph.Options{
		Schema: loaded, Resolvers: bound, Guard: w,
		Deadline: cfg.Deadline, CoreDeadline: cfg.CoreDeadline, Limits: cfg.Limits, Introspection: true,
	}
	for _, change := range adjust {
		change(&opts)
	}
	w.Engine, w.opts = graph.New(opts), opts
	return w
}

type source struct {
	world *world
	field *schema.Field
}

func (s source) Traits() resolvers.Traits {
	return resolvers.Traits{IgnoresParent: true}
}

func (s source) Prepare(in resolvers.Input) (resolvers.Request, error) {
	name := s.field.Def.Name
	if in.Keys != nil {
		name += "?" + value.NewList(in.Keys).String()
	} else if id := in.Parents[0].Get("id"); id.Exists() {
		name += "/" + id.Text()
	}
	return &request{s, name}, nil
}

type request struct {
	source
	name string
}

func (r *request) Key() string                           { return r.name }
func (*request) Credentials() string                     { return "" }
func (*request) Read(reply *resolvers.Reply) value.Value { return reply.Body }

func (r *request) Send(ctx context.Context) (*resolvers.Reply, error) {
	answer, ok := r.world.services[r.name]
	if !ok {
		answer = r.world.services[r.field.Def.Name]
	}
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < answer.after {
		answer = reply{after: time.Until(deadline), code: resolvers.Timeout}
	}
	time.Sleep(answer.after)
	switch answer.code {
	case "":
		return &resolvers.Reply{Body: value.FromJSON([]byte(answer.body))}, nil
	case resolvers.Internal:
		panic("a secret")
	default:
		return nil, &resolvers.Error{Code: answer.code}
	}
}

func (*world) Admit(*resolvers.Caller, *schema.Field, bool) error { return nil }
func (w *world) MaxInFlight(*schema.Field) int                    { return w.pace }

func (w *world) Send(ctx context.Context, call *resolvers.Call) (*resolvers.Reply, error) {
	if !w.start.IsZero() {
		name := call.Request.Key()
		name = name[strings.LastIndex(name, call.Field.Def.Name):] // a batch's key begins with more
		w.mu.Lock()
		w.calls = append(w.calls, fmt.Sprint(name, "@", time.Since(w.start)))
		w.mu.Unlock()
	}
	if w.keepsTimeouts {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, call.Timeout)
		defer cancel()
	}
	reply, err := call.Request.Send(ctx)
	if call.Abandoned() {
		w.abandoned.Add(1)
	}
	return reply, err
}

func (w *world) Subscribe(_ context.Context, call *resolvers.Call) (resolvers.Events, error) {
	return func(yield func(value.Value) bool) {
		for _, event := range value.FromJSON([]byte(w.services[call.Request.Key()].body)).Items() {
			if time.Sleep(cmp.Or(w.eventEvery, time.Minute)); !yield(event) {
				return
			}
		}
	}, nil
}

func (*world) Cached(context.Context, *resolvers.Call) *resolvers.Reply { return nil }

func (w *world) Stale(call *resolvers.Call, _ int) (value.Value, bool) {
	body, ok := w.stale[call.Request.Key()]
	return value.FromJSON([]byte(body)), ok
}

// outcome is all that an operation did.
type outcome struct {
	// payloads has a line for each, which starts with its time. One with data at the top is cut down to its gist.
	payloads []string
	// calls lists "name@time", sorted, and includes those made after the response.
	calls string
}

func (w *world) run(t *testing.T, req graph.Request, caller *resolvers.Caller) (o outcome) {
	t.Helper()
	w.Engine = graph.New(w.opts) // its pooled channels cannot pass from one synctest bubble to another
	op, errs := w.Prepare(req)
	if errs != nil {
		t.Fatal(errs)
	}
	synctest.Test(t, func(t *testing.T) {
		w.start, w.calls = time.Now(), nil
		for payload := range op.Run(t.Context(), caller) {
			text := string(payload.JSON)
			if r := (gatewaytest.Response{JSON: value.FromJSON([]byte(text))}); req.Delivery == graph.Whole {
				text = strings.Join(strings.Fields(r.Data()+" "+r.Errors()+" "+r.Degraded()), " ")
			}
			o.payloads = append(o.payloads, fmt.Sprint(time.Since(w.start), " ", text))
		}
		time.Sleep(time.Hour)
	})
	slices.Sort(w.calls)
	o.calls = strings.Join(w.calls, " ")
	return o
}

func (w *world) query(t *testing.T, query string) outcome {
	t.Helper()
	return w.run(t, graph.Request{Query: query}, &resolvers.Caller{})
}

func (o outcome) expect(t *testing.T, payloads ...string) outcome {
	t.Helper()
	if !slices.Equal(o.payloads, payloads) {
		t.Errorf("payloads:\n got %s\nwant %s", strings.Join(o.payloads, "\n     "), strings.Join(payloads, "\n     "))
	}
	return o
}

func (o outcome) expectCalls(t *testing.T, calls string) {
	t.Helper()
	if o.calls != calls {
		t.Errorf("calls:\n got %s\nwant %s", o.calls, calls)
	}
}
