package server_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/internal/value"
)

const unknown = `"code":"OUTCOME_UNKNOWN","outcome":"UNKNOWN"`

func TestAMutationThatABatchHasNoRoomForReportsItsOutcome(t *testing.T) {
	s := startShop(t, "limits: {response: 1000}")
	large := params("mutation { text(size: 600) }")
	batch := []string{large, large, params("mutation { text(size: 600) missing }"), params("mutation { count }")}
	answers := value.FromJSON([]byte(s.post("[" + strings.Join(batch, ",") + "]").rest()))
	for i, want := range []string{"xxx", `"code":"LIMIT_EXCEEDED","outcome":"DONE"`, `"code":"LIMIT_EXCEEDED","outcome":"UNKNOWN"`, `"count":1`} {
		contains(t, answers.Index(i).String(), want)
	}
}

func TestACancelledMutationHasAnUnknownOutcome(t *testing.T) {
	s := startShop(t, "")
	defer close(s.release)
	held := params("mutation { held }")
	for _, body := range []string{held, "[" + held + "," + params("mutation { count }") + "]"} {
		ctx, cancel := context.WithCancel(t.Context())
		go func() { <-s.holding; cancel() }()
		w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodPost, "/graphql", strings.NewReader(body))
		r.Header.Set("Content-Type", "application/json")
		s.ServeHTTP(w, r)
		contains(t, w.Body.String(), unknown)
	}
	equal(t, "writes begun after the cancellation", s.count.Load(), 0)
}

func TestASocketThatMustCloseAtOnceReportsItsMutations(t *testing.T) {
	s := startShop(t, "limits: {body: 1000}")
	defer close(s.release)
	for message, want := range map[string]string{
		"{":                          "closed 4400",
		`{"type":"connection_init"}`: "closed 4429",
		`{"type":"subscribe","id":"write","payload":{}}`: "closed 4409",
		strings.Repeat(" ", 1001):                        "closed 1009",
	} {
		c := s.connect("{}", nil)
		c.subscribe("write", params("mutation { held }"))
		<-s.holding
		c.say("%s", message)
		c.expect(`"type":"error","id":"write"`, unknown)
		c.expect(want)
	}
}

func TestMutationsThatOutlastTheShutdownHaveAnUnknownOutcome(t *testing.T) {
	listening := make(chan net.Addr)
	s := startShop(t, "listen: 127.0.0.1:0\nadmin: {listen: '127.0.0.1:0'}\nshutdown: {timeout: 500ms}",
		gateway.OnListening(func(public, _ net.Addr) { listening <- public }))
	defer close(s.release)
	ctx, shutDown := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- s.Serve(ctx) }()
	s.Origin = fmt.Sprint("http://", <-listening)
	s.URL = s.Origin + "/graphql"

	c := s.connect("{}", nil)
	c.subscribe("write", params("mutation { held }"))
	go func() { <-s.holding; <-s.holding; shutDown() }()
	s.post(params("mutation { held }")).expect(http.StatusGatewayTimeout, unknown)
	c.expect(`"type":"error"`, unknown)
	c.expect("closed 1012")
	contains(t, fmt.Sprint(<-served), "shutdown.timeout")
}

// panickingLog panics when a failed field is logged, which is after its call.
type panickingLog struct{ slog.Handler }

func (panickingLog) Enabled(context.Context, slog.Level) bool { return true }

func (panickingLog) Handle(_ context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		if attr.Key == "field" {
			panic("the log is broken")
		}
	}
	return nil
}

func TestAMutationThatPanicsHasAnUnknownOutcome(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") }))
	defer service.Close()
	start := func() *shop {
		return &shop{t: t, Gateway: gatewaytest.Start(t, map[string]string{
			"mainstay.yaml":   "services: {s: {url: '" + service.URL + "'}}",
			"schema.graphqls": `type Query { n: Int @value(jq: "1") } type Mutation { pay: Receipt @http(service: "s", post: "/") } type Receipt { id: ID! }`,
		}, gateway.WithLogger(slog.New(panickingLog{slog.DiscardHandler})))}
	}
	pay := params("mutation { pay { id } }")
	start().post(pay).expect(http.StatusInternalServerError, unknown)
	start().post("["+pay+"]").expect(http.StatusOK, unknown)
	start().connect("{}", nil).refused(pay, unknown)
}
