package gateway_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
)

// Replies' memory is used again, so a reply that outlives its request must be exempt.
func TestNoCallerSeesAnothersRecycledReply(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			time.Sleep(3 * time.Millisecond)
		}
		fmt.Fprintf(w, `{"user":%q,"padding":%q}`, r.Header.Get("Authorization"), strings.Repeat("x", 1000))
	}))
	defer service.Close()
	g := gatewaytest.Start(t, map[string]string{
		"mainstay.yaml": "deadline: 1m\nservices: {s: {url: " + service.URL + ", timeout: 1m, forward: [authorization]}}",
		"schema.graphqls": `
			type Query { me: Me! @http(service: "s", get: "/me") }
			type Me {
				user: String!
				plain: Me! @http(service: "s", get: "/plain")
				cached: Me! @http(service: "s", get: "/cached") @cache(ttl: "1h")
				hedged: Me! @http(service: "s", get: "/slow") @hedge(after: "1ms")
			}`,
	})
	var callers sync.WaitGroup
	for caller := range 8 {
		callers.Go(func() {
			for i := range 60 {
				user, field := fmt.Sprint("user", caller), []string{"plain", "cached", "hedged"}[i%3]
				want := fmt.Sprintf(`{"me":{"user":%q,%q:{"user":%[1]q}}}`, user, field)
				if got := g.Query("{me{user "+field+"{user}}}", "Authorization", user); got.Data() != want {
					t.Errorf("got %s, want %s", got.Body, want)
				}
			}
		})
	}
	callers.Wait()
}
