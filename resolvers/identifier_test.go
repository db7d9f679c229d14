package resolvers_test

import (
	"net/http"
	"testing"

	"github.com/mainstay/mainstay/resolvers"
)

func TestWhichCookiesTellCallersApart(t *testing.T) {
	id := &resolvers.Identifier{Cookies: []string{"session", "lang", "login"}}
	for _, c := range []struct {
		one, other string
		same       bool
	}{
		{"session=a; lang=en", "lang=fr; session=a", true},
		{"session=a; lang=en", "session=b; lang=en", false},
		{"login=a", "login=b", false},
		{"login=a; unlisted=1", "login=a; unlisted=2", true},
	} {
		one, proven := id.Identify(&resolvers.Caller{Header: http.Header{"Cookie": {c.one}}})
		other, _ := id.Identify(&resolvers.Caller{Header: http.Header{"Cookie": {c.other}}})
		if (one == other) != c.same || !proven {
			t.Errorf("%+v: got %q and %q, proven: %v", c, one, other, proven)
		}
	}
}
