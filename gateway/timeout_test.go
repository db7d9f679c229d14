package gateway_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/gateway"
)

func TestATimeoutCoversEveryPartOfACall(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/trickle":
			_, _ = io.WriteString(w, "1")
			_ = http.NewResponseController(w).Flush()
			fallthrough
		case "/hang":
			<-r.Context().Done()
		case "/slow":
			time.Sleep(80 * time.Millisecond)
		}
		_, _ = io.WriteString(w, "1")
	}))
	defer service.Close()
	g := gatewaytest.Start(t, map[string]string{
		"mainstay.yaml": "services: {s: {url: '" + service.URL + "', timeout: 100ms}}",
		"schema.graphqls": `type Query {
			hang: Int @http(service: "s", get: "/hang")
			trickle: Int @http(service: "s", get: "/trickle")
			judged: Int @http(service: "s", get: "/", status: "last(range(1e9))")
			drilled: Int @http(service: "s", get: "/slow")
		}`,
	}, gateway.Dev())
	for field, headers := range map[string][]string{"hang": nil, "trickle": nil, "judged": nil, "drilled": {"Mainstay-Drill", "s=80ms"}} {
		if r := g.Query("{"+field+"}", headers...); !strings.Contains(r.Errors(), "TIMEOUT") {
			t.Errorf("%s: got %s", field, r.JSON)
		}
	}
}
