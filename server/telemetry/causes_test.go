package telemetry_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/gateway"
)

func TestTheLogSaysWhyAReplyDoesNotFitTheSchema(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"pages": "private", "price_cents": "private"}`)
	}))
	defer service.Close()
	var log strings.Builder
	g := gatewaytest.Start(t, map[string]string{
		"mainstay.yaml": fmt.Sprintf(`services: {books: {url: %q}}`, service.URL),
		"schema.graphqls": `type Query { book: Book @core @http(service: "books", get: "/") }
			type Book { pages: Int, priceCents: Int! }`,
	}, gateway.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))

	reply := g.Query("{ book { pages priceCents } }")
	if err := g.Close(); err != nil {
		t.Fatal(err)
	}
	for _, cause := range []string{"but the service gave a string.", "the parent has no member priceCents; it has {pages, price_cents}"} {
		if !strings.Contains(log.String(), cause) {
			t.Errorf("the log lacks %q:\n%s", cause, &log)
		}
	}
	if strings.Contains(log.String(), "private") || strings.Contains(reply.Body, "price_cents") {
		t.Errorf("values reached the log, or names the client:\n%s\n%s", &log, reply.Body)
	}
}
