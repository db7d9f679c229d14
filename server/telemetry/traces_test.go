package telemetry_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
)

const (
	traceID    = "4bf92f3577b34da6a3ce929d0e0e4736"
	clientSpan = "00f067aa0ba902b7"
	incoming   = "00-" + traceID + "-" + clientSpan + "-01"
)

// startTraced runs a gateway whose one service always fails, and returns the headers that it is sent.
func startTraced(t *testing.T, settings string) (*gatewaytest.Gateway, <-chan http.Header) {
	headers := make(chan http.Header, 10)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		headers <- r.Header
		http.Error(w, "private-body", http.StatusInternalServerError)
	}))
	t.Cleanup(service.Close)
	return gatewaytest.Start(t, map[string]string{
		"mainstay.yaml":   fmt.Sprintf("services: {social: {url: %q, retries: 0}}\n%s", service.URL, settings),
		"schema.graphqls": `type Query { motto(of: ID!): String @http(service: "social", get: "/{$args.of}") @fallback(value: "") }`,
	}), headers
}

func TestTraceparentPassesThroughWithTracingOff(t *testing.T) {
	g, headers := startTraced(t, "")
	for sent, want := range map[string]string{incoming: incoming, "00-nonsense": ""} {
		g.Query(`{ motto(of: "a") }`, "Traceparent", sent)
		if got := (<-headers).Get("Traceparent"); got != want {
			t.Errorf("for %q the service got %q", sent, got)
		}
	}
}

func TestSpansJoinTheClientsTrace(t *testing.T) {
	exports := make(chan []byte, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.URL.Path == "/v1/traces" && r.Header.Get("X-Key") == "collector-key" {
			exports <- body
		}
	}))
	defer receiver.Close()
	g, headers := startTraced(t, fmt.Sprintf("tracing: {endpoint: %q, sample: 1, headers: {x-key: collector-key}}", receiver.URL))

	g.Query(`query Page { motto(of: "private-argument") }`, "Traceparent", incoming, "Authorization", "private-token")
	if err := g.Close(); err != nil {
		t.Fatal(err)
	}
	close(exports)

	spans := map[string]*otlp.Span{}
	for body := range exports {
		var export collector.ExportTraceServiceRequest
		if err := proto.Unmarshal(body, &export); err != nil || strings.Contains(string(body), "private") {
			t.Fatal(err, &export)
		}
		for _, span := range export.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans() {
			spans[span.GetName()] = span
		}
	}
	request, call := spans["query"], spans["Query.motto"]
	if fmt.Sprintf("%x %x", request.GetTraceId(), request.GetParentSpanId()) != traceID+" "+clientSpan || len(request.GetEvents()) != 1 {
		t.Errorf("the request's span: %v", request)
	}
	if string(call.GetParentSpanId()) != string(request.GetSpanId()) || call.GetStatus().GetMessage() != "UPSTREAM_ERROR" {
		t.Errorf("the call's span: %v", call)
	}
	if got, want := (<-headers).Get("Traceparent"), fmt.Sprintf("00-%s-%x-01", traceID, call.GetSpanId()); got != want {
		t.Errorf("the service got %q, want %q", got, want)
	}
}
