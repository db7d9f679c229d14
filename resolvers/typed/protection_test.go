package typed_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/mainstay/mainstay/resolvers/typed"
)

func TestErrorsArePrivateUnlessWrittenForTheClient(t *testing.T) {
	s := start(t, nil)
	for _, c := range []struct{ how, data, errors, message string }{
		{"plain", "null", "fail UPSTREAM_ERROR", "The service failed."},
		{"panic", "null", "fail UPSTREAM_ERROR", "The service failed."},
		{"addedPlain", `"partial"`, "fail UPSTREAM_ERROR", "The service failed."},
		{"gqlerror", "null", "fail INTERNAL", "Try again."},
		{"coded", "null", "fail SOLD_OUT", "Out of stock."},
		{"added", "null", "fail SOLD_OUT", "Out of stock."},
	} {
		r := s.ask(`{fail(how: "` + c.how + `") book(id: 1) {id}}`)
		answers(t, r, `{"fail":`+c.data+`,"book":{"id":"1"}}`, c.errors)
		equal(t, message(r), c.message)
		equal(t, strings.Contains(r.Body, `"left":0`), strings.Contains(c.errors, "SOLD_OUT"))
	}
	equal(t, strings.Contains(s.Log(), "hunter2"), true)
}

func TestFallbackStandsInForOutagesOnly(t *testing.T) {
	s := start(t, func(_ context.Context, how string) (string, error) {
		switch how {
		case "refused":
			return "", fmt.Errorf("hunter2: %w", typed.Errorf(typed.NotFound, "No such shelf."))
		case "rewrapped":
			return "", gqlerror.Wrap(&typed.Error{Code: typed.Forbidden, Cause: errors.New("hunter2")})
		case "panic":
			panic("hunter2")
		case "nil":
			return "", (*gqlerror.Error)(nil)
		}
		return "", errors.New("hunter2")
	})
	for _, how := range []string{"plain", "panic", "nil"} {
		answers(t, s.ask(`{run(arg: "`+how+`")}`), `{"run":"fallback"}`, "run UPSTREAM_ERROR FALLBACK")
	}
	answers(t, s.ask(`{run(arg: "rewrapped")}`), `{"run":null}`, "run FORBIDDEN")
	refused := s.ask(`{run(arg: "refused")}`)
	answers(t, refused, `{"run":null}`, "run NOT_FOUND")
	equal(t, message(refused), "No such shelf.")
}

func TestResolverThatIgnoresItsContextIsAbandoned(t *testing.T) {
	s := start(t, func(context.Context, string) (string, error) {
		<-stuck(t)
		return "late", nil
	})
	answers(t, s.ask(`{hurried book(id: 1) {id}}`), `{"hurried":"fallback","book":{"id":"1"}}`, "hurried TIMEOUT FALLBACK")
	answers(t, s.ask(`mutation {hurriedWrite}`), `{"hurriedWrite":null}`, "hurriedWrite OUTCOME_UNKNOWN")
}

func TestBreakerOpensForOneFieldAlone(t *testing.T) {
	for name, fail := range map[string]func(*testing.T) error{
		"errors": func(*testing.T) error { return errors.New("down") },
		"hangs":  func(t *testing.T) error { <-stuck(t); return nil },
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, func(_ context.Context, arg string) (string, error) {
				if arg == "well" {
					return arg, nil
				}
				return "", fail(t)
			})
			for tries := 0; s.ask(`{hurried}`).Degraded() != "hurried CIRCUIT_OPEN FALLBACK"; tries++ {
				if tries == 100 {
					t.Fatal("the breaker never opened")
				}
			}
			answers(t, s.ask(`{run(arg: "well")}`), `{"run":"well"}`, "")
		})
	}
}

func TestDirectiveThatDeniesIsNoOutage(t *testing.T) {
	var calls atomic.Int64
	s := start(t, func(context.Context, string) (string, error) { return fmt.Sprint(calls.Add(1)), nil })
	for range 50 {
		answers(t, s.ask(`{guarded}`), `{"guarded":null}`, "guarded FORBIDDEN")
	}
	answers(t, s.ask(`{guarded}`, "Role", "ADMIN"), `{"guarded":"1"}`, "")
}

func TestParentsAreResolvedAllAtOnce(t *testing.T) {
	const parents = 200
	var arrived sync.WaitGroup
	arrived.Add(parents)
	s := start(t, func(_ context.Context, n string) (string, error) {
		arrived.Done()
		arrived.Wait()
		return n, nil
	})
	r := s.ask(fmt.Sprintf(`{jobs(count: %d) {n result}}`, parents))
	equal(t, r.JSON.Get("data").Get("jobs").Len(), parents)
	for _, job := range r.JSON.Get("data").Get("jobs").Items() {
		equal(t, job.Get("result").Text(), job.Get("n").Text())
	}
}

func TestSlowParentCostsOnlyItself(t *testing.T) {
	s := start(t, func(_ context.Context, n string) (string, error) {
		if n == "1" {
			<-stuck(t)
		}
		return n, nil
	})
	answers(t, s.ask(`{jobs(count: 3) {hurried}}`), `{"jobs":[{"hurried":"0"},{"hurried":null},{"hurried":"2"}]}`, "jobs.1.hurried TIMEOUT")
}

func TestChildrenDoNotWaitForTheirParentsSibling(t *testing.T) {
	childRan := make(chan struct{})
	s := start(t, nil, func(b *typed.Bindings) {
		b.AroundResolvers(func(ctx context.Context, next graphql.Resolver) (any, error) {
			switch graphql.GetPath(ctx).String() {
			case "books[0].author":
				<-childRan
			case "books[1].author.secret":
				close(childRan)
			}
			return next(ctx)
		})
	})
	equal(t, s.ask(`{books {author {secret}}}`).Errors(), "")
}

func TestBatchResolverIsCalledOnce(t *testing.T) {
	s := start(t, nil)
	answers(t, s.ask(`{shelves {loans}}`), `{"shelves":[[{"loans":10}],null,[],[null,{"loans":20}]]}`, "")
	equal(t, s.Batches.Load(), 1)
}

func TestBadArgumentNamesItsPlaceAndNotItsCause(t *testing.T) {
	r := start(t, nil).ask(`{describe(filter: {or: [{maxPrice: "hunter2"}]})}`)
	answers(t, r, "null", "describe BAD_USER_INPUT")
	equal(t, message(r), "The argument filter.or.0.maxPrice is not valid.")
}

func TestHooks(t *testing.T) {
	type key struct{}
	s := start(t, func(ctx context.Context, arg string) (string, error) {
		if arg == "panic" {
			panic("hunter2")
		}
		return fmt.Sprint(ctx.Value(key{})), nil
	}, func(b *typed.Bindings) {
		b.SetRecoverFunc(func(context.Context, any) error { return gqlerror.Errorf("Oh dear.") })
		b.AroundResolvers(func(ctx context.Context, next graphql.Resolver) (any, error) {
			if field := graphql.GetFieldContext(ctx).Field; field.Alias == "marked" {
				ctx = context.WithValue(ctx, key{}, "inherited")
			}
			return next(ctx)
		})
	})
	answers(t, s.ask(`{marked: jobs(count: 1) {result} jobs(count: 1) {result}}`), `{"marked":[{"result":"inherited"}],"jobs":[{"result":"<nil>"}]}`, "")
	equal(t, message(s.ask(`{fail(how: "panic")}`)), "Oh dear.")
	answers(t, s.ask(`{run(arg: "panic")}`), `{"run":"fallback"}`, "run UPSTREAM_ERROR FALLBACK")
}

func TestCacheIsPerArgumentsAndCaller(t *testing.T) {
	var calls atomic.Int64
	count := func(context.Context, string) (string, error) { return fmt.Sprint(calls.Add(1)), nil }
	s := start(t, count)
	for _, c := range []struct{ arg, header, line, want string }{
		{"a", "X-Session", "one", "1"},
		{"a", "X-Session", "one", "1"},
		{"b", "X-Session", "one", "2"},
		{"a", "X-Session", "two", "3"},
		{"a", "X-Request-Id", "r1", "4"},
		{"a", "X-Request-Id", "r2", "4"},
	} {
		answers(t, s.ask(`{cached(arg: "`+c.arg+`")}`, c.header, c.line), `{"cached":"`+c.want+`"}`, "")
	}
}

func TestCacheKeepsApartWhatItsKeyCannotSee(t *testing.T) {
	var calls atomic.Int64
	s := start(t, func(ctx context.Context, secret string) (string, error) {
		if calls.Add(1); secret == "" {
			return graphql.GetFieldContext(ctx).Field.Alias, nil
		}
		return secret, nil
	})
	for _, alias := range []string{"a", "b", "a"} {
		answers(t, s.ask(`{`+alias+`: cached}`), `{"`+alias+`":"`+alias+`"}`, "")
	}
	calls.Store(0)
	for range 2 {
		answers(t, s.ask(`{book(id: 1) {author {remembered}}}`), `{"book":{"author":{"remembered":"secret of a1"}}}`, "")
	}
	equal(t, calls.Load(), 2)
}
