package conformance

import (
	"strings"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
)

// run is one test against one source.
type run struct {
	*testing.T
	backend *backend
	gateway *gatewaytest.Gateway
}

func forEverySource(t *testing.T, test func(r run)) {
	t.Parallel()
	for name, start := range sources {
		t.Run(name, func(t *testing.T) {
			b := &backend{testEnded: t.Context().Done()}
			s := start(t, b)
			test(run{t, b, gatewaytest.Start(t, map[string]string{
				"schema.graphqls": s.schema(),
				"mainstay.yaml":   "deadline: 10s\nservices: {s: {url: '" + s.url + "', forward: [authorization], retries: 0, timeout: 10s" + s.settings + "}}",
			}, s.options...)})
		})
	}
}

// expect checks a response's data, and its errors followed by what was degraded.
func (r run) expect(query, data, trouble string, headers ...string) {
	r.Helper()
	got := r.gateway.Query(query, headers...)
	if got.Data() != data || got.Errors()+got.Degraded() != trouble || strings.Contains(got.Body, errFailing.Error()) {
		r.Errorf("%s\n got %s\nwant data %s and %q", query, got.Body, data, trouble)
	}
}

// called checks the number of calls that have reached the backend.
func (r run) called(want int32) {
	r.Helper()
	if got := r.backend.calls.Load(); got != want {
		r.Errorf("the backend got %d calls, want %d", got, want)
	}
}

const spare = `{"name":"spare"}`

func TestFailuresHaveTheSameCodes(t *testing.T) {
	forEverySource(t, func(r run) {
		r.expect(`{item(id: 1) {id name}}`, `{"item":{"id":"1","name":"a1"}}`, "", "Authorization", "a")
		r.backend.becomes(failing)
		r.expect(`{item(id: 1) {id}}`, `{"item":null}`, "item UPSTREAM_ERROR")
		r.backend.becomes(refusing)
		r.expect(`{item(id: 1) {id}}`, `{"item":null}`, "item FORBIDDEN")
	})
}

func TestATimeoutServesTheFallback(t *testing.T) {
	forEverySource(t, func(r run) {
		r.backend.becomes(hanging)
		r.expect(`{hasty(id: 1) {name}}`, `{"hasty":`+spare+`}`, "hasty TIMEOUT FALLBACK")
	})
}

func TestAFallbackStandsInForOutagesOnly(t *testing.T) {
	forEverySource(t, func(r run) {
		r.backend.becomes(failing)
		r.expect(`{guarded(id: 1) {name}}`, `{"guarded":`+spare+`}`, "guarded UPSTREAM_ERROR FALLBACK")
		r.backend.becomes(refusing)
		r.expect(`{guarded(id: 1) {name}}`, `{"guarded":null}`, "guarded FORBIDDEN")
	})
}

const minCalls = 20 // a breaker's default

func TestFailuresOpenTheBreakerOfTheirOwnCriticality(t *testing.T) {
	forEverySource(t, func(r run) {
		r.backend.becomes(failing)
		for range minCalls {
			r.expect(`{guarded(id: 1) {name}}`, `{"guarded":`+spare+`}`, "guarded UPSTREAM_ERROR FALLBACK")
		}
		r.backend.becomes(healthy)
		r.expect(`{guarded(id: 1) {name}}`, `{"guarded":`+spare+`}`, "guarded CIRCUIT_OPEN FALLBACK")
		r.called(minCalls)
		r.expect(`{item(id: 1) {id}}`, `{"item":{"id":"1"}}`, "")
	})
}

func TestRefusalsOpenNoBreaker(t *testing.T) {
	forEverySource(t, func(r run) {
		r.backend.becomes(refusing)
		for range 2 * minCalls {
			r.expect(`{item(id: 1) {id}}`, `{"item":null}`, "item FORBIDDEN")
		}
	})
}

func TestParentsShareOneCallAndAreJoinedByKey(t *testing.T) {
	forEverySource(t, func(r run) {
		r.expect(`{shelves {item {id: name}}}`,
			`{"shelves":[{"item":{"id":"1"}},{"item":{"id":"2"}},{"item":{"id":"1"}},{"item":null},{"item":{"id":"3"}}]}`, "")
		r.called(1)
	})
}

func TestIdenticalReadsMakeOneCallWithinAQueryOnly(t *testing.T) {
	forEverySource(t, func(r run) {
		if strings.HasSuffix(r.Name(), "/Go") {
			r.Skip("Go code may do anything, so its calls are shared only under @cache")
		}
		for range 2 {
			r.expect(`{a: item(id: 1) {id} b: item(id: 1) {id}}`, `{"a":{"id":"1"},"b":{"id":"1"}}`, "")
		}
		r.called(2)
	})
}

func TestTheCacheKeepsCallersAndArgumentsApart(t *testing.T) {
	forEverySource(t, func(r run) {
		for range 2 {
			r.expect(`{cached(id: 1) {n: name}}`, `{"cached":{"n":"a1"}}`, "", "Authorization", "a")
			r.expect(`{cached(id: 2) {n: name}}`, `{"cached":{"n":"a2"}}`, "", "Authorization", "a")
			r.expect(`{cached(id: 1) {n: name}}`, `{"cached":{"n":"b1"}}`, "", "Authorization", "b")
		}
		r.called(3)
		r.expect(`{cached(id: 1) {n: id}}`, `{"cached":{"n":"1"}}`, "", "Authorization", "a")
	})
}

func TestAStaleValueStandsInForOutagesOnly(t *testing.T) {
	forEverySource(t, func(r run) {
		const query, data = `{kept(id: 1) {name}}`, `{"kept":{"name":"a1"}}`
		r.expect(query, data, "", "Authorization", "a")
		r.backend.becomes(failing)
		r.expect(query, data, "kept UPSTREAM_ERROR STALE", "Authorization", "a")
		r.expect(query, `{"kept":null}`, "kept UPSTREAM_ERROR", "Authorization", "b")
		r.backend.becomes(refusing)
		r.expect(query, `{"kept":null}`, "kept FORBIDDEN", "Authorization", "a")
	})
}

func keyed(user string) []string {
	return []string{"Idempotency-Key", "0123456789abcdef0123456789", "Authorization", user}
}

func TestAKeyedWriteIsSentOnceAndReplayedToItsCallerOnly(t *testing.T) {
	forEverySource(t, func(r run) {
		r.expect(`mutation {create(name: "mug") {n: id}}`, `{"create":{"n":"1"}}`, "", keyed("a")...)
		r.expect(`mutation {create(name: "mug") {id n: name}}`, `{"create":{"id":"1","n":"mug"}}`, "", keyed("a")...)
		r.expect(`mutation {create(name: "jug") {id}}`, `{"create":null}`, "create IDEMPOTENCY_KEY_REUSED", keyed("a")...)
		r.expect(`mutation {create(name: "mug") {id}}`, `{"create":null}`, "create IDEMPOTENCY_KEY_REUSED", keyed("b")...)
		r.called(1)
	})
}

func TestARefusedWriteFreesItsKey(t *testing.T) {
	forEverySource(t, func(r run) {
		r.backend.becomes(refusing)
		r.expect(`mutation {create(name: "mug") {id}}`, `{"create":null}`, "create FORBIDDEN", keyed("a")...)
		r.backend.becomes(healthy)
		r.expect(`mutation {create(name: "mug") {id}}`, `{"create":{"id":"2"}}`, "", keyed("a")...)
	})
}

func TestAWriteOfUnclearFateIsNeverSentAgain(t *testing.T) {
	for field, c := range map[string]condition{"create": failing, "createHastily": hanging} {
		t.Run(field, func(t *testing.T) {
			forEverySource(t, func(r run) {
				r.expect(`{item(id: 1) {id}}`, `{"item":{"id":"1"}}`, "") // so that connecting takes none of the write's time
				for _, now := range []condition{c, healthy} {
					r.backend.becomes(now)
					r.expect(`mutation {w: `+field+`(name: "mug") {id}}`, `{"w":null}`, "w OUTCOME_UNKNOWN", keyed("a")...)
				}
				r.called(2)
			})
		})
	}
}
