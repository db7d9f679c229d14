package guard_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

func runWindow(t *testing.T, test func(r *rig)) {
	t.Helper()
	run(t, func(r *rig) {
		r.field.Batch = &schema.Batch{Max: 4, Window: 10 * ms}
		test(r)
	})
}

func TestWindowMergesRequests(t *testing.T) {
	runWindow(t, func(r *rig) {
		service, log := logKeys(answerAfter(0))
		r.serve(service)
		opener := r.call(core, keys(`[1,2]`))
		first := r.start(opener)
		abandon(opener)
		expect(r, "second", r.send(r.call(core, keys(`["1",2]`))), outcome{text: `":1" ":2"`, took: 10 * ms})
		expect(r, "first", first().text, `":1" ":2"`)
		r.send(r.call(core, keys(`[1]`)))
		expect(r, "requests", log(), `[1,2][1]`)
	})
}

func TestWindowKeepsToMax(t *testing.T) {
	runWindow(t, func(r *rig) {
		service, log := logKeys(answerAfter(0))
		r.serve(service)
		first, second := r.start(r.call(core, keys(`[1,2,3]`))), r.start(r.call(core, keys(`[4,5]`)))
		expect(r, "a full batch waits for nobody", r.send(r.call(core, keys(`[6,7,8,9]`))).took, 0)
		expect(r, "answers", first().text+second().text, `":1" ":2" ":3"":4" ":5"`)
		expect(r, "hits", r.hits.Load(), 3)
		expect(r, "requests", strings.Contains(log(), `[1,2,3,4]`) && strings.Contains(log(), `[5]`), true)
	})
}

func TestWindowSplitsByCredentialsAndCriticality(t *testing.T) {
	runWindow(t, func(r *rig) {
		a, b := r.start(r.call(core, as("a"), keys(`[1]`))), r.start(r.call(core, as("b"), keys(`[1]`)))
		r.send(r.call(nonCore, as("a"), keys(`[1]`)))
		expect(r, "answers", a().text+b().text, `"a:1""b:1"`)
		expect(r, "hits", r.hits.Load(), 3)
	})
}

func TestWindowKeepsNoFailure(t *testing.T) {
	runWindow(t, func(r *rig) {
		r.reload(noRetries)
		r.serve(inTurn(ignoreDeadline(50*time.Second), status(500), panics, answerAfter(0)))
		hung := r.start(r.call(nonCore, keys(`[1]`)))
		time.Sleep(20 * ms)
		for _, want := range []resolvers.Code{resolvers.UpstreamError, resolvers.Internal, ok} {
			o := r.send(r.call(nonCore, keys(`[1]`)))
			expect(r, "code", o.code, want)
			expect(r, "leak", o.err != nil && strings.Contains(o.err.Public(), "secret"), false)
		}
		expect(r, "hung", hung().code, resolvers.Timeout)
		expect(r, "hung for", hung().took, time.Second)
	})
}

// nullOn404 answers as a batch does when `nullOn` takes the service's 404 for null.
func nullOn404(_ context.Context, in resolvers.Input) (*resolvers.Reply, error) {
	return &resolvers.Reply{Items: make([]value.Value, len(in.Keys)), NullCause: &resolvers.Error{Code: resolvers.NotFound}}, nil
}

// onBadKey answers after 20 ms, and leaves a batch with the key "bad" to bad.
func onBadKey(bad handler) handler {
	return func(ctx context.Context, in resolvers.Input) (*resolvers.Reply, error) {
		time.Sleep(20 * ms)
		if slices.ContainsFunc(in.Keys, func(k value.Value) bool { return k.Text() == "bad" }) {
			return bad(ctx, in)
		}
		return answerAfter(0)(ctx, in)
	}
}

func TestOneRequestsBadKeyFailsNoOther(t *testing.T) {
	for name, c := range map[string]struct {
		bad  handler
		code resolvers.Code
	}{
		"400":      {status(400), resolvers.BadUserInput},
		"500":      {status(500), resolvers.UpstreamError},
		"nullOn":   {nullOn404, ok},
		"bad data": {fail(resolvers.Wrap(resolvers.BadUpstreamData, nil)), resolvers.BadUpstreamData},
		"panic":    {panics, resolvers.Internal},
		"hang":     {answerAfter(time.Minute), resolvers.Timeout},
	} {
		for _, window := range []time.Duration{0, 10 * ms} {
			for _, rule := range []*schema.Cache{nil, {TTL: time.Hour}} {
				t.Run(fmt.Sprint(name, window, rule != nil), func(t *testing.T) {
					run(t, func(r *rig) {
						r.field.Batch, r.field.Cache = &schema.Batch{Max: 4, Window: window}, rule
						r.serve(onBadKey(c.bad))
						bad := r.start(r.call(nonCore, keys(`[1,"bad"]`)))
						other := r.start(r.call(nonCore, keys(`[2]`)))
						expect(r, "a request for the same key", r.send(r.call(nonCore, keys(`[1]`))).text, `":1"`)
						expect(r, "a request for another", other().text, `":2"`)
						expect(r, "the request with the bad key", bad().code, c.code)
						expect(r, "later", r.send(r.call(nonCore, keys(`[1,2]`))).text, `":1" ":2"`)
					})
				})
			}
		}
	}
}

func TestFailedBatchIsNotRepeatedWithoutReason(t *testing.T) {
	runWindow(t, func(r *rig) {
		r.reload(noRetries)
		together := func(a, b string) int64 {
			wait := r.start(r.call(nonCore, keys(a)))
			r.send(r.call(nonCore, keys(b)))
			wait()
			return r.hits.Swap(0)
		}
		r.serve(status(500))
		expect(r, "calls for the same keys", together(`[1,2]`, `[2,1]`), 1)
		r.serve(fail(&resolvers.Error{Code: resolvers.Unavailable, Delivery: resolvers.Unsent}))
		expect(r, "calls with no connection", together(`[1]`, `[2]`), 1)
	})
}

func TestSlowMergedBatchStillAnswers(t *testing.T) {
	runWindow(t, func(r *rig) {
		r.serve(answerAfter(800 * ms))
		r.start(r.call(nonCore, keys(`[1]`)))
		expect(r, "outcome", r.send(r.call(nonCore, keys(`[2]`))), outcome{text: `":2"`, took: 810 * ms})
	})
}

func TestBadKeyRemovesNoOtherStaleValue(t *testing.T) {
	run(t, func(r *rig) {
		r.field.Batch, r.field.Cache = &schema.Batch{Max: 4}, &schema.Cache{StaleIfError: time.Hour}
		call := r.call(core, keys(`[1]`))
		r.send(call)
		for _, bad := range []handler{status(404), nullOn404} {
			r.serve(onBadKey(bad))
			r.send(r.call(core, keys(`[1,"bad"]`)))
			expect(r, "stale", r.stale(call, 0), `":1"`)
		}
		r.serve(status(403))
		r.send(r.call(core, keys(`[1,2]`)))
		expect(r, "stale once access is lost", r.stale(call, 0), "none")
	})
}

// However calls overlap, fail, share and merge, each item is its own caller's and its own key's, or an error.
func TestNobodyGetsAnothersAnswer(t *testing.T) {
	for name, cache := range map[string]*schema.Cache{"no cache": nil, "in flight": {}, "ttl": {TTL: 30 * ms}} {
		for _, window := range []time.Duration{0, 5 * ms} {
			simulate(t, fmt.Sprint(name, ",window=", window), func(r *rig, d *dice) {
				pick := func(n int) int { return int(d.uniform()*1000) % n }
				r.field.Cache, r.field.Batch = cache, &schema.Batch{Max: 5, Window: window}
				r.field.Hedge = 15 * ms
				r.serve(func(ctx context.Context, in resolvers.Input) (*resolvers.Reply, error) {
					expect(r, "batch within max", len(in.Keys) <= 5, true)
					if pick(20) == 0 {
						return []handler{status(500), status(404), panics}[pick(3)](ctx, in)
					}
					return answerAfter(scale(20*ms, d.uniform()))(ctx, in)
				})
				for range 1000 {
					user, from := fmt.Sprint("user", pick(3)), pick(10)
					call := r.call(pick(2) == 0, as(user), func(in *resolvers.Input) {
						for i := range 1 + pick(4) {
							in.Keys = append(in.Keys, value.NewInt(int64(from+i)))
						}
					})
					r.running.Go(func() {
						for i, item := range strings.Fields(r.send(call).text) {
							if item[0] == '"' {
								expect(r, "item", item, fmt.Sprintf(`"%s:%d"`, user, from+i))
							}
						}
					})
					time.Sleep(time.Duration(pick(3)) * ms)
				}
				r.running.Wait()
				expect(r, "some were sent", r.hits.Load() > 100, true)
			})
		}
	}
}
