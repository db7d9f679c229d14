package telemetry_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/gateway"
)

// The padding moves the secrets across the place at which a cause cuts a reply off.
func TestAServiceThatEchoesSecretsLeaksNoneToTheLog(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		padding, _ := strconv.Atoi(r.URL.Path[1:])
		echo := fmt.Sprintf(`%s{"key":%q,"auth":%q}`, strings.Repeat("x", padding), r.Header.Get("X-Key"), r.Header.Get("Authorization"))
		http.Error(w, strings.ReplaceAll(echo, "/", `\/`), http.StatusBadRequest)
	}))
	defer service.Close()
	var log strings.Builder
	g := gatewaytest.Start(t, map[string]string{
		"mainstay.yaml":   fmt.Sprintf(`services: {echo: {url: %q, forward: [authorization], headers: {x-key: s3cret/of/the/gateway}}}`, service.URL),
		"schema.graphqls": `type Query { echo(padding: Int!): String! @http(service: "echo", get: "/{$args.padding}") }`,
	}, gateway.WithLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))))

	for padding := 0; padding < 600; padding += 5 {
		g.Query(fmt.Sprintf("{ echo(padding: %d) }", padding), "Authorization", "Bearer s3cret/of/the/client")
	}
	if err := g.Close(); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(log.String()) {
		if strings.Contains(line, "s3cret") {
			t.Error(line)
		}
	}
	if !strings.Contains(log.String(), `auth\\\":`) {
		t.Errorf("no echo reached the log:\n%s", &log)
	}
}
