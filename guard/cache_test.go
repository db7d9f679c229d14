package guard_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

func (r *rig) stale(call *resolvers.Call, item int) string {
	if v, found := r.guard.Stale(call, item); found {
		return v.String()
	}
	return "none"
}

// logKeys records the keys of each request that reaches h.
func logKeys(h handler) (handler, func() string) {
	var mu sync.Mutex
	var log string
	return func(ctx context.Context, in resolvers.Input) (*resolvers.Reply, error) {
			mu.Lock()
			log += value.NewList(in.Keys).String()
			mu.Unlock()
			return h(ctx, in)
		}, func() string {
			mu.Lock()
			defer mu.Unlock()
			return log
		}
}

func TestTTLThenStale(t *testing.T) {
	run(t, func(r *rig) {
		r.reload(noRetries)
		r.field.Cache = &schema.Cache{TTL: time.Minute, StaleIfError: time.Hour}
		r.send(r.call(core, as("a")))
		r.serve(status(500))
		time.Sleep(time.Minute - ms)
		expect(r, "fresh", r.send(r.call(nonCore, as("a"))).text, `"a"`)
		time.Sleep(ms)
		call := r.call(core, as("a"))
		expect(r, "expired", r.send(call).code, resolvers.UpstreamError)
		expect(r, "stale", r.stale(call, 0), `"a"`)
		expect(r, "stale for another caller", r.stale(r.call(core, as("b")), 0), "none")
		time.Sleep(time.Hour)
		expect(r, "too stale", r.stale(call, 0), "none")
	})
}

// The executor makes one call for such fields, in the name of whichever comes first.
func TestFieldsWithOneRequestAndRuleShareAStaleValue(t *testing.T) {
	run(t, func(r *rig) {
		r.field.Cache = &schema.Cache{StaleIfError: time.Hour}
		r.send(r.call(nonCore, as("ann")))
		first := r.stale(r.call(nonCore, as("ann")), 0)

		r.field = newField("Product.rating")
		r.field.Cache = &schema.Cache{StaleIfError: time.Hour}
		expect(r, "the sibling's stale value", r.stale(r.call(nonCore, as("ann")), 0), first)
		_, found := r.guard.Stale(r.call(nonCore, as("bob")), 0)
		expect(r, "found for another caller", found, false)

		r.field.Cache = &schema.Cache{StaleIfError: time.Minute}
		_, found = r.guard.Stale(r.call(nonCore, as("ann")), 0)
		expect(r, "found under another rule", found, false)
	})
}

func TestRefusalEndsAStaleValue(t *testing.T) {
	run(t, func(r *rig) {
		r.field.Cache = &schema.Cache{StaleIfError: time.Hour}
		r.serve(inTurn(answerAfter(0), status(403)))
		r.repeat(2, core)
		expect(r, "stale", r.stale(r.call(core), 0), "none")
	})
}

func TestOneRequestsLimitCostsNoOther(t *testing.T) {
	run(t, func(r *rig) {
		r.field.Cache = &schema.Cache{StaleIfError: time.Hour}
		overLimit := func(context.Context, resolvers.Input) (*resolvers.Reply, error) {
			time.Sleep(10 * ms)
			return nil, resolvers.Errorf(resolvers.LimitExceeded, "over budget")
		}
		r.serve(inTurn(answerAfter(0), overLimit, answerAfter(0)))
		r.send(r.call(core))
		r.start(r.call(core))
		expect(r, "the request that joined", r.send(r.call(core)).code, ok)
		expect(r, "stale", r.stale(r.call(core), 0), `""`)
	})
}

func TestPartialAnswerLeavesTheLastGoodOne(t *testing.T) {
	run(t, func(r *rig) {
		r.field.Cache = &schema.Cache{StaleIfError: time.Hour}
		r.serve(inTurn(answerAfter(0), func(context.Context, resolvers.Input) (*resolvers.Reply, error) {
			return &resolvers.Reply{Body: value.NewString("partial"), Partial: true}, nil
		}))
		r.repeat(2, core)
		expect(r, "stale", r.stale(r.call(core), 0), `""`)
	})
}

func TestFreshCallsBypassEverything(t *testing.T) {
	run(t, func(r *rig) {
		r.field.Cache = &schema.Cache{TTL: time.Hour, StaleIfError: time.Hour}
		r.field.Batch = &schema.Batch{Max: 100, Window: 10 * ms}
		r.send(r.call(core, keys(`[1]`)))
		fresh := r.call(core, keys(`[1]`))
		fresh.Fresh = true
		expect(r, "time", r.send(fresh).took, 0)
		expect(r, "hits", r.hits.Load(), 2)
		expect(r, "stale", r.stale(fresh, 0), "none")
	})
}

func TestSharingInFlight(t *testing.T) {
	run(t, func(r *rig) {
		r.field.Cache = &schema.Cache{}
		r.serve(inTurn(status(500), answerAfter(100*ms)))
		first := r.call(core, as("a"))
		r.start(first)
		second, other := r.start(r.call(core, as("a"))), r.start(r.call(core, as("b")))
		abandon(first) // The retry is still owed to the second.
		expect(r, "same caller", second().text, `"a"`)
		expect(r, "other caller", other().text, `"b"`)
		expect(r, "hits", r.hits.Load(), 3)
		r.send(r.call(core, as("a")))
		expect(r, "hits with no ttl", r.hits.Load(), 4)
	})
}

func TestSharedCallTakesTheHighestTerms(t *testing.T) {
	run(t, func(r *rig) {
		r.field.Cache = &schema.Cache{}
		r.serve(answerAfter(3 * time.Second))
		expect(r, "non-core alone", r.send(r.call(nonCore)).took, time.Second)

		r.start(r.call(nonCore))
		expect(r, "core joins non-core", r.send(r.call(core)), outcome{text: `""`, took: 3 * time.Second})

		first := r.start(r.call(core))
		o := r.send(r.call(nonCore))
		expect(r, "non-core joins core", o.code, resolvers.Timeout)
		expect(r, "and leaves on time", o.took, time.Second)
		expect(r, "first", first().code, ok)
		expect(r, "hits", r.hits.Load(), 3)
	})
}

func TestHungCallDoesNotHoldItsKey(t *testing.T) {
	run(t, func(r *rig) {
		r.field.Cache = &schema.Cache{}
		r.serve(inTurn(ignoreDeadline(50*time.Second), answerAfter(0)))
		r.start(r.call(nonCore))
		time.Sleep(2 * time.Second)
		expect(r, "code", r.send(r.call(nonCore)).code, ok)
	})
}

func TestETagRevalidation(t *testing.T) {
	run(t, func(r *rig) {
		r.field.Cache = &schema.Cache{TTL: time.Second}
		version, bodies := "v1", 0
		r.serve(func(_ context.Context, in resolvers.Input) (*resolvers.Reply, error) {
			if in.ETag == version {
				return &resolvers.Reply{NotModified: true}, nil
			}
			bodies++
			return &resolvers.Reply{Body: value.NewString(version), ETag: version}, nil
		})
		for range 3 {
			expect(r, "revalidated", r.send(r.call(core)).text, `"v1"`)
			expect(r, "fresh again", r.send(r.call(core)).text, `"v1"`)
			time.Sleep(2 * time.Second)
		}
		expect(r, "hits", r.hits.Load(), 3)
		expect(r, "bodies", bodies, 1)
		version = "v2"
		expect(r, "changed", r.send(r.call(core)).text, `"v2"`)

		r.serve(func(context.Context, resolvers.Input) (*resolvers.Reply, error) {
			return &resolvers.Reply{NotModified: true}, nil
		})
		expect(r, "unasked 304", r.send(r.call(core, as("new"))).code, resolvers.UpstreamError)
	})
}

func TestBatchesAreCachedPerKey(t *testing.T) {
	run(t, func(r *rig) {
		r.reload(noRetries)
		r.field.Cache, r.field.Batch = &schema.Cache{TTL: time.Minute, StaleIfError: time.Hour}, &schema.Batch{Max: 100}
		service, log := logKeys(answerAfter(100 * ms))
		r.serve(service)
		r.send(r.call(core, as("a"), keys(`[1,2]`)))
		r.start(r.call(core, as("a"), keys(`[3,4]`)))
		expect(r, "kept, in flight and new", r.send(r.call(core, as("a"), keys(`[5,"2",4]`))).text, `"a:5" "a:2" "a:4"`)
		expect(r, "another caller", r.send(r.call(core, as("b"), keys(`[1]`))).text, `"b:1"`)
		expect(r, "requests", log(), `[1,2][3,4][5][1]`)

		r.serve(status(500))
		expect(r, "partly kept", r.send(r.call(core, as("a"), keys(`[9,1]`))).text, `UPSTREAM_ERROR "a:1"`)
		time.Sleep(time.Minute)
		call := r.call(core, as("a"), keys(`[9,1]`))
		expect(r, "all failed", r.send(call).code, resolvers.UpstreamError)
		expect(r, "stale", r.stale(call, 0)+r.stale(call, 1), `none"a:1"`)
	})
}

func TestCacheIsBoundedInBytes(t *testing.T) {
	run(t, func(r *rig) {
		r.cfg.Limits.Cache = 1 << 20
		r.reload(noRetries)
		r.field.Cache = &schema.Cache{StaleIfError: time.Hour}
		body := value.FromJSON([]byte(`"` + strings.Repeat("x", 100<<10) + `"`))
		r.serve(func(context.Context, resolvers.Input) (*resolvers.Reply, error) {
			return &resolvers.Reply{Body: body}, nil
		})
		for i := range 100 {
			r.send(r.call(core, as(fmt.Sprint(i))))
		}
		time.Sleep(5 * time.Second)
		kept := 0
		for i := range 100 {
			if r.stale(r.call(core, as(fmt.Sprint(i))), 0) != "none" {
				kept++
			}
		}
		if kept == 0 || kept > 10 {
			t.Errorf("1 MB holds %d answers of 100 kB", kept)
		}
	})
}

// info records what a request is told directly.
type info struct {
	resolvers.ResolveInfo
	mu        sync.Mutex
	delivered map[int]string
	reports   int
}

func (s *info) Deliver(index int, v value.Value) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, done := s.delivered[index]; !done {
		s.delivered[index] = v.String()
	}
}

func (s *info) Report(*gqlerror.Error) { s.reports++ }

func (s *info) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return fmt.Sprint(s.delivered)
}

// goCall prepares a call of a Go resolver for many parents, at indexes from firstIndex on.
func (r *rig) goCall(parents string, firstIndex int) (*resolvers.Call, *info) {
	r.field.Source = &schema.Go{}
	s := &info{delivered: map[int]string{}}
	return r.call(core, func(in *resolvers.Input) {
		in.Parents, in.Info = list(parents), s
		for i := range in.Parents {
			in.ParentIndexes = append(in.ParentIndexes, firstIndex+i)
		}
	}), s
}

func echoParents(_ context.Context, in resolvers.Input) (*resolvers.Reply, error) {
	time.Sleep(100 * ms)
	for i, parent := range in.Parents {
		in.Info.Deliver(in.ParentIndexes[i], parent)
	}
	return &resolvers.Reply{Items: in.Parents}, nil
}

func TestManyParentsAreCachedOneByOne(t *testing.T) {
	run(t, func(r *rig) {
		r.field.Cache = &schema.Cache{TTL: time.Hour}
		r.serve(echoParents)
		first, firstInfo := r.goCall(`[1,2]`, 0)
		single, _ := r.goCall(`[2]`, 5)
		second, secondInfo := r.goCall(`[3,1]`, 10)
		r.start(first)
		expect(r, "one parent of a shared call", r.send(single).text, "2")
		wait := r.start(second)
		expect(r, "delivered at once", secondInfo.String(), "map[11:1]")
		expect(r, "items", wait().text, "3 1")
		expect(r, "first info", firstInfo.String(), "map[0:1 1:2]")
		expect(r, "second info", secondInfo.String(), "map[10:3 11:1]")
		expect(r, "hits", r.hits.Load(), 2)
	})
}

func TestAnswerWithAReportedErrorIsNotShared(t *testing.T) {
	run(t, func(r *rig) {
		r.field.Cache = &schema.Cache{TTL: time.Hour}
		r.serve(func(ctx context.Context, in resolvers.Input) (*resolvers.Reply, error) {
			in.Info.Report(&gqlerror.Error{Message: "partial"})
			return echoParents(ctx, in)
		})
		first, firstInfo := r.goCall(`[1]`, 0)
		joiner, joinerInfo := r.goCall(`[1]`, 0)
		later, laterInfo := r.goCall(`[1]`, 0)
		r.start(first)
		r.send(joiner)
		r.send(later)
		expect(r, "reports", [3]int{firstInfo.reports, joinerInfo.reports, laterInfo.reports}, [3]int{1, 1, 1})
	})
}

func TestStaleWhileRevalidate(t *testing.T) {
	run(t, func(r *rig) {
		r.reload(noRetries)
		r.field.Cache = &schema.Cache{TTL: time.Minute, StaleWhileRevalidate: time.Hour}
		numbered := func(context.Context, resolvers.Input) (*resolvers.Reply, error) {
			time.Sleep(3 * time.Second) // past a non-core call's timeout
			return &resolvers.Reply{Body: value.NewInt(r.hits.Load())}, nil
		}
		r.serve(inTurn(numbered, numbered, status(500), numbered))
		r.send(r.call(core))
		time.Sleep(time.Minute)
		first := r.call(core)
		for _, call := range []*resolvers.Call{first, r.call(core), r.call(nonCore)} {
			expect(r, "stale at once", r.send(call), outcome{text: "1"})
		}
		expect(r, "the refresh holds its input", first.Owner.(*page).retained.Load() > 0, true)
		time.Sleep(4 * time.Second)
		expect(r, "refreshed once", r.send(r.call(core)), outcome{text: "2"})
		expect(r, "and lets go", first.Owner.(*page).retained.Load(), 0)

		time.Sleep(time.Minute)
		r.send(r.call(core))
		time.Sleep(time.Hour)
		expect(r, "too stale, after a refresh that failed", r.send(r.call(core)), outcome{text: "4", took: 3 * time.Second})
	})
}

func TestABatchIsRefreshedKeyByKey(t *testing.T) {
	run(t, func(r *rig) {
		r.field.Cache, r.field.Batch = &schema.Cache{TTL: time.Minute, StaleWhileRevalidate: time.Hour}, &schema.Batch{Max: 100}
		service, log := logKeys(answerAfter(100 * ms))
		r.serve(service)
		r.send(r.call(core, keys(`[1,2]`)))
		time.Sleep(time.Minute)
		r.send(r.call(core, keys(`[3]`)))
		expect(r, "stale and fresh", r.send(r.call(core, keys(`[3,2]`))), outcome{text: `":3" ":2"`})
		time.Sleep(time.Second)
		expect(r, "from memory", r.guard.Cached(r.tb.Context(), r.call(core, keys(`[2,3]`))) != nil, true)
		expect(r, "not with a stale key", r.guard.Cached(r.tb.Context(), r.call(core, keys(`[2,1]`))) != nil, false)
		expect(r, "requests", log(), `[1,2][3][2]`)
	})
}
