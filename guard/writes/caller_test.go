package writes_test

import (
	"fmt"
	"strings"
	"testing"
)

const payOrder7 = `mutation { pay(order: 7) { id } }`

func TestAHeaderThatProvesNothingNeverReplaysAGuessableKey(t *testing.T) {
	s := openAnonymous(t, orders, "forward: [x-locale]")
	s.expect(`{"id":"1"}`, payOrder7, "X-Locale", "en")
	s.expect("IDEMPOTENCY_KEY_REUSED", payOrder7, "X-Locale", "en")
	s.expect("IDEMPOTENCY_KEY_REQUIRED", buy, keyHeader, "1", "X-Locale", "en")

	// It might name the caller all the same, so it keeps callers apart.
	s.expect(`{"id":"2"}`, buy, keyHeader, longKey, "X-Locale", "en")
	s.expect(`{"id":"2"}`, buy, keyHeader, longKey, "X-Locale", "en")
	s.expect("IDEMPOTENCY_KEY_REUSED", buy, keyHeader, longKey, "X-Locale", "de")
	s.sent(2)
}

func TestProofReplaysAGuessableKey(t *testing.T) {
	for settings, header := range map[string][2]string{
		"forward: [x-api-key]":                                 {"X-Api-Key", ""},
		"forward: [x-tenant-key], credentials: [X-Tenant-Key]": {"X-Tenant-Key", ""},
		"forwardCookies: [who]":                                {"Cookie", "who="},
	} {
		s, name, prefix := openAnonymous(t, orders, settings), header[0], header[1]
		for range 2 {
			s.expect(`{"id":"1"}`, payOrder7, name, prefix+"a")
			s.expect(`{"id":"2"}`, buy, keyHeader, "1", name, prefix+"a")
		}
		s.expect("IDEMPOTENCY_KEY_REUSED", payOrder7, name, prefix+"b")
		s.expect("IDEMPOTENCY_KEY_REUSED", buy, keyHeader, "1", name, prefix+"b")
		s.sent(2)
	}
}

// readingCookies makes the writes of a schema pass on the whole Cookie header, all of which a Go resolver can read too.
func readingCookies(schema string) string {
	return strings.NewReplacer(`post: "/orders"`, `post: "/orders", headers: "{all: $headers.cookie}"`,
		`post: "/jobs"`, `post: "/jobs", headers: "{all: $headers.cookie}"`).Replace(schema)
}

func TestWhichCookiesMayChangeBetweenRetries(t *testing.T) {
	s := openAnonymous(t, readingCookies(orders), "")
	for i, c := range []struct {
		first, retry string
		// Whether a long client key replays, and whether a business key does.
		secret, guessable bool
	}{
		{"session=a; _ga=1", "_ga=2; session=a; AWSALB=x", true, true},
		{"session=a; visits=1", "session=a; visits=2", true, false},
		{"session=a; theme=dark", "session=b; theme=dark", false, false},
		{`session={"user":"a"}`, `session={"user":"b"}`, false, false},
		{"_game_session.0=a", "_game_session.0=b", false, false},
		{"_ga=1", "_ga=2", true, false},
		{"locale=en", "locale=en", true, false},
		{"sidebar=open; session=", "sidebar=open; session=", true, false},
		{"me=a", "me=b", false, false}, // a session by a name that does not say so
	} {
		for query, replays := range map[string]bool{buy: c.secret, fmt.Sprintf(`mutation { pay(order: %d) { id } }`, i): c.guessable} {
			key, want := fmt.Sprint(longKey, i), fmt.Sprintf(`{"id":"%d"}`, s.count()+1)
			if s.expect(want, query, keyHeader, key, "Cookie", c.first); !replays {
				want = "IDEMPOTENCY_KEY_REUSED"
			}
			s.expect(want, query, keyHeader, key, "Cookie", c.retry)
		}
	}
}

func TestATokenAndAnOperationOutliveAChangeOfCookie(t *testing.T) {
	s := openAnonymous(t, readingCookies(orders+tokens+callbacks), "")
	token, id := s.text("", "{ token }", "Cookie", "session=a; n=1"), s.text("id", start, "Cookie", "session=a; n=1")
	s.request(1)
	s.expect("IDEMPOTENCY_KEY_REQUIRED", checkout, keyHeader, token, "Cookie", "session=b; n=1")
	s.expect(`{"id":"2"}`, checkout, keyHeader, token, "Cookie", "session=a; n=2")
	s.expect("NOT_FOUND", job(id, "status"), "Cookie", "session=b; n=1")
	s.expect(`{"status":"RUNNING"}`, job(id, "status"), "Cookie", "session=a; n=2")
}

func TestAKeyOrALockThatReadsAMissingClaimIsRefused(t *testing.T) {
	s := open(t, `type Mutation {
		keyed: Order @http(service: "shop", post: "/orders") @idempotent(key: "[$claims.org, 1]")
		locked: Order @http(service: "shop", post: "/orders") @lock(key: "[$claims.org, 1]")
	}`, "")
	for _, query := range []string{`mutation { keyed { id } }`, `mutation { locked { id } }`} {
		s.fails("UNAUTHENTICATED FAILED", query)
		s.fails("UNAUTHENTICATED FAILED", query, "Authorization", bearer("a"))
	}
	s.sent(0)
}
