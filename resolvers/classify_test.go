package resolvers_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// describe gives an error's code, and all that guards may ask of it.
func describe(err *resolvers.Error) string {
	words := []string{string(err.Code)}
	for i, holds := range []bool{err.IsServiceFault(), err.IsRetryable(), err.IsOverload(), err.NotTaken()} {
		if holds {
			words = append(words, []string{"fault", "retry", "overload", "notTaken"}[i])
		}
	}
	return strings.Join(words, " ")
}

func TestStatuses(t *testing.T) {
	own := &resolvers.Classifier{NotTaken: []int{502}}
	callers := &resolvers.Classifier{CallerCredentials: true, CallerQuota: true}
	for _, c := range []struct {
		classifier *resolvers.Classifier
		status     int
		retryAfter string
		want       string
	}{
		{own, 302, "", "UPSTREAM_ERROR fault"},
		{own, 400, "", "BAD_USER_INPUT notTaken"},
		{own, 401, "", "UPSTREAM_ERROR fault notTaken"},
		{callers, 401, "", "UNAUTHENTICATED notTaken"},
		{own, 403, "", "FORBIDDEN notTaken"},
		{own, 403, "0", "UPSTREAM_ERROR fault retry overload notTaken"},
		{callers, 403, "5", "FORBIDDEN notTaken"},
		{own, 408, "", "UPSTREAM_ERROR fault retry"},
		{own, 412, "", "CONFLICT notTaken"},
		{callers, 421, "", "UPSTREAM_ERROR fault retry notTaken"},
		{own, 429, "", "UPSTREAM_ERROR fault retry overload notTaken"},
		{callers, 429, "", "UPSTREAM_ERROR retry notTaken"},
		{own, 500, "5", "UPSTREAM_ERROR fault retry"},
		{own, 501, "", "UPSTREAM_ERROR fault"},
		{own, 502, "", "UPSTREAM_ERROR fault retry notTaken"},
		{callers, 502, "", "UPSTREAM_ERROR fault retry"},
		{own, 503, "", "UPSTREAM_ERROR fault retry overload"},
		{own, 503, "soon", "UPSTREAM_ERROR fault retry overload"},
		{own, 503, "0", "UPSTREAM_ERROR fault retry overload notTaken"},
		{own, 503, time.Now().UTC().Format(http.TimeFormat), "UPSTREAM_ERROR fault retry overload notTaken"},
	} {
		if got := describe(c.classifier.FromStatus(c.status, http.Header{"Retry-After": {c.retryAfter}})); got != c.want {
			t.Errorf("%d with Retry-After %q and %+v: got %s, want %s", c.status, c.retryAfter, *c.classifier, got, c.want)
		}
	}
}

func TestErrorCodes(t *testing.T) {
	c := &resolvers.Classifier{CallerCredentials: true, ErrorCodes: map[string]int{"SOLD_OUT": 409, "4001": 400, "NOT_FOUND": 500, "UNAVAILABLE": 400}}
	for entry, want := range map[string]string{
		`{"extensions": {"code": "invalid-jwt"}}`:                       "UNAUTHENTICATED notTaken",
		`{"extensions": {"classification": "FORBIDDEN"}}`:               "FORBIDDEN notTaken",
		`{"type": "RATE_LIMITED"}`:                                      "UPSTREAM_ERROR fault retry overload notTaken",
		`{"errorType": "Unauthorized"}`:                                 "UNAUTHENTICATED notTaken",
		`{"errorType": "SOLD_OUT", "extensions": {"code": "CONFLICT"}}`: "CONFLICT notTaken",
		`{"extensions": {"code": 4001}}`:                                "BAD_USER_INPUT notTaken",
		`{"type": "NOT_FOUND"}`:                                         "UPSTREAM_ERROR fault retry",
		`{"extensions": {"code": "WHATEVER"}}`:                          "UPSTREAM_ERROR fault retry",
	} {
		if got, _ := c.FromGraphQL(value.FromJSON([]byte(entry)), nil); describe(got) != want {
			t.Errorf("%s: got %s, want %s", entry, describe(got), want)
		}
	}
	for name, want := range map[string]string{
		"RESOURCE_EXHAUSTED": "UPSTREAM_ERROR fault retry overload notTaken", "UNIMPLEMENTED": "UPSTREAM_ERROR fault notTaken",
		"INTERNAL": "UPSTREAM_ERROR fault retry", "UNAVAILABLE": "UNAVAILABLE fault retry", "DEADLINE_EXCEEDED": "TIMEOUT fault overload",
	} {
		if got := describe(c.FromGRPC(name)); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
