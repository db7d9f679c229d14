package telemetry_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/guard/writes"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/server/telemetry"
)

var (
	reviews = &schema.Field{Coordinate: "Product.reviews", Service: "social"}
	seller  = &schema.Field{Coordinate: "Product.seller", Service: "social"}

	reviewsKey = telemetry.FieldKey{Service: "social", Field: "Product.reviews"}
)

// rig drives a Telemetry as the gateway would.
type rig struct {
	*telemetry.Telemetry
	t   testing.TB
	log bytes.Buffer
}

func newRig(t testing.TB, cfg *config.Config) *rig {
	r := &rig{t: t}
	r.Telemetry = telemetry.New(telemetry.Options{Output: &r.log})
	t.Cleanup(r.Close)
	r.load(cfg, reviews, seller)
	return r
}

func (r *rig) load(cfg *config.Config, fields ...*schema.Field) {
	object := &schema.Object{Fields: map[string]*schema.Field{}}
	for _, field := range fields {
		object.Fields[field.Coordinate] = field
	}
	if err := r.Configure(cfg, &schema.Schema{Objects: map[string]*schema.Object{"Product": object}}); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) call(call *resolvers.Call, outcome telemetry.CallEnd) {
	telemetry.RecordCall(r.Telemetry, context.Background(), call, outcome)
}

func (r *rig) lose(caller *resolvers.Caller, code resolvers.Code, cause string) {
	r.Observe(context.Background(), graph.Loss{Caller: caller, Field: reviews, Err: resolvers.Wrap(code, errors.New(cause))})
}

func (r *rig) lines() []string { return slices.Collect(strings.Lines(r.log.String())) }

func sent(latency time.Duration, code resolvers.Code) telemetry.CallEnd {
	outcome := telemetry.CallEnd{Latency: latency, Attempts: 1}
	if code != "" {
		outcome.Err = &resolvers.Error{Code: code}
	}
	return outcome
}

type gonePage struct{}

func (gonePage) Retain()         {}
func (gonePage) Release()        {}
func (gonePage) Abandoned() bool { return true }

// callOfGonePage returns a call for reviews whose page has left without some fields.
func callOfGonePage(lost ...*schema.Field) *resolvers.Call {
	caller := &resolvers.Caller{}
	for _, field := range lost {
		caller.AddLost(field)
	}
	return &resolvers.Call{Field: reviews, Owner: gonePage{}, Input: resolvers.Input{Caller: caller}}
}

func TestACallIsNotBlamedForAPageThatOthersCost(t *testing.T) {
	r := newRig(t, config.Default())
	r.call(callOfGonePage(&schema.Field{Coordinate: "Product.stock", Service: "inventory"}), sent(time.Second, ""))
	r.call(callOfGonePage(reviews), sent(200*time.Millisecond, "")) // after core data had used up the deadline
	if got := r.Report(time.Minute).Calls; got.Count != 2 || got.Degraded != 0 {
		t.Errorf("%+v", got)
	}
}

func TestReportTellsOutagesFromRefusals(t *testing.T) {
	r := newRig(t, config.Default())
	r.call(&resolvers.Call{Field: reviews}, sent(time.Millisecond, ""))
	r.call(&resolvers.Call{Field: reviews}, sent(time.Millisecond, resolvers.NotFound))
	r.call(&resolvers.Call{Field: reviews}, sent(time.Second, resolvers.Timeout))
	r.call(callOfGonePage(reviews), sent(time.Second, ""))
	r.call(&resolvers.Call{Field: seller, Core: true}, sent(time.Millisecond, resolvers.Unavailable))

	report := r.Report(time.Minute)
	if field := report.Fields[reviewsKey]; field.Count != 4 || field.Degraded != 0.5 || field.CoreFailed != 0 {
		t.Errorf("the field: %+v", field)
	}
	service := report.Services["social"]
	if diff := cmp.Diff(map[string]uint64{"TIMEOUT": 1, "LATE": 1, "UNAVAILABLE": 1}, service.Why); diff != "" || service.CoreFailed != 1 {
		t.Errorf("the service: %+v\n%s", service, diff)
	}
}

func TestReportForgetsWhatLeftItsWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, config.Default())
		r.call(&resolvers.Call{Field: reviews}, sent(time.Second, resolvers.Timeout))
		time.Sleep(31 * time.Second)
		for range 90 {
			r.call(&resolvers.Call{Field: reviews}, sent(time.Millisecond, ""))
		}
		if got := r.Report(10 * time.Second).Calls; got.Count != 90 || got.Degraded != 0 || got.PerSecond != 10 {
			t.Errorf("the last 10 s: %+v", got)
		}
		if got := r.Report(time.Minute).Calls; got.Count != 91 || got.History[0] != (telemetry.Point{Count: 1, Degraded: 1}) {
			t.Errorf("the last minute: %+v", got)
		}
		time.Sleep(time.Hour + telemetry.Step/4)
		if got := r.Report(time.Minute).Calls; got.Count != 0 || len(got.History) != int(telemetry.MaxWindow/telemetry.Step) {
			t.Errorf("an hour later: %+v", got)
		}
	})
}

func TestQuantilesAreNearTheTruth(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		r := newRig(t, config.Default())
		typical := float64(5+random.IntN(1000)) * float64(time.Millisecond)
		latencies := make([]time.Duration, 1000)
		for i := range latencies {
			latencies[i] = time.Duration(typical * random.ExpFloat64())
			r.call(&resolvers.Call{Field: reviews}, sent(latencies[i], ""))
		}
		slices.Sort(latencies)
		got := r.Report(time.Minute).Calls
		for index, estimate := range map[int]float64{499: got.P50, 989: got.P99} {
			if ratio := estimate / (latencies[index].Seconds() * 1000); ratio < 0.6 || ratio > 1.7 {
				t.Errorf("seed %d: estimated %v ms for %v", seed, estimate, latencies[index])
			}
		}
	}
}

func TestReloadKeepsTheCountsOfFieldsThatStay(t *testing.T) {
	r := newRig(t, config.Default())
	for range 2 {
		r.call(&resolvers.Call{Field: reviews}, sent(time.Millisecond, ""))
		r.call(&resolvers.Call{Field: seller}, sent(time.Millisecond, ""))
		r.load(config.Default(), new(*reviews))
	}
	if fields := r.Report(time.Minute).Fields; len(fields) != 1 || fields[reviewsKey].Count != 2 {
		t.Errorf("%+v", fields)
	}
}

func TestAGoResolversCallsCountForTheirServices(t *testing.T) {
	r := newRig(t, config.Default())
	for _, service := range []string{"", "catalog", "social", "catalog"} {
		r.call(&resolvers.Call{Field: &schema.Field{Coordinate: reviews.Coordinate, Service: service}}, sent(time.Millisecond, ""))
	}
	if got := r.Report(time.Minute).Services; got[""].Count != 1 || got["catalog"].Count != 2 || got["social"].Count != 1 {
		t.Errorf("%+v", got)
	}
}

func TestAClientThatLeavesIsNeitherASuccessNorAFailure(t *testing.T) {
	r := newRig(t, config.Default())
	ctx, leave := context.WithCancel(t.Context())
	_, ended := r.Started(ctx, &resolvers.Caller{}, ast.Query, "")
	leave()
	r.call(&resolvers.Call{Field: reviews, Core: true, Owner: gonePage{}}, sent(time.Second, ""))
	ended()

	if site := r.Report(time.Minute).Fields[reviewsKey]; site.Count != 1 || site.CoreFailed != 0 {
		t.Errorf("got %+v", site)
	}
	registry, page := prometheus.NewRegistry(), httptest.NewRecorder()
	registry.MustRegister(r.Collector())
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
	if text := page.Body.String(); !strings.Contains(text, `mainstay_requests_total{outcome="ABANDONED",type="query"} 1`) {
		t.Errorf("the metrics are:\n%s", text)
	}
}

func TestMadeUpCodesAndNamesAddNoSeries(t *testing.T) {
	r := newRig(t, config.Default())
	for i := range 100 {
		code, caller := resolvers.Code(fmt.Sprint("CODE_", i)), &resolvers.Caller{}
		_, ended := r.Started(t.Context(), caller, ast.Query, fmt.Sprint("Name", i))
		r.call(&resolvers.Call{Field: reviews}, sent(time.Millisecond, code))
		r.lose(caller, code, "")
		ended()
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(r.Collector())
	families, err := registry.Gather()
	if text := fmt.Sprint(families); err != nil || !strings.Contains(text, "OTHER") || strings.Contains(text, "CODE_") || strings.Contains(text, "Name") {
		t.Error(text, err)
	}
}

func TestAnOutageDoesNotFloodTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, config.Default())
		for i := range 1500 {
			caller := &resolvers.Caller{RequestID: fmt.Sprint("r", i)}
			r.lose(caller, resolvers.Unavailable, "refused")
			r.lose(caller, resolvers.NotFound, "the client's mistake")
			r.lose(caller, resolvers.SwitchedOff, "the operator's choice")
			time.Sleep(10 * time.Millisecond)
		}
		lines := r.lines()
		if len(lines) != 2 || !strings.HasSuffix(lines[0], "cause=refused requestId=r0\n") || !strings.HasSuffix(lines[1], "requestId=r1000 skipped=999\n") {
			t.Errorf("the log:\n%s", &r.log)
		}
	})
}

func TestDebugLevelLogsEveryFailure(t *testing.T) {
	r := newRig(t, config.Default())
	cfg := config.Default()
	cfg.Log.Level = "debug"
	r.load(cfg, reviews)
	for range 3 {
		r.lose(&resolvers.Caller{}, resolvers.Unavailable, "refused")
	}
	if len(r.lines()) != 3 {
		t.Errorf("the log:\n%s", &r.log)
	}
}

func TestSecretsStayOutOfTheLog(t *testing.T) {
	cfg := config.Default()
	cfg.Admin.Token = config.NewSecret("admin-s3cret")
	cfg.Store = "postgres://app:db%2Fs3cret@db/shop?sslpassword=ssl-s3cret"
	cfg.Auth = &config.Auth{Secret: config.NewSecret(`jwt "s3cret"`)}
	cfg.Services = map[string]*config.Service{"social": {
		Forward: []string{"X-Session"},
		Headers: map[string]config.Secret{"Authorization": config.NewSecret("Bearer api-s3cret"), "X-Env": config.NewSecret("prod")},
		Webhook: &config.Webhook{Verify: config.WebhookVerify{Secret: config.NewSecret("hook-s3cret")}},
	}}
	r := newRig(t, cfg)

	r.lose(&resolvers.Caller{Header: http.Header{
		"Authorization": {"Bearer user-s3cret"}, "Cookie": {"a=1; id=cookie-s3cret"}, "X-Session": {"session-s3cret"},
	}}, resolvers.UpstreamError, "echo: api-s3cret user-s3cret cookie-s3cret session-s3cret http://gateway"+writes.CallbackPath+"id/url-s3cret in prod")

	r.load(config.Default(), reviews) // calls that hold the old secrets may still be running
	r.Logger().With("store", cfg.Store).WithGroup("g").Error("admin-s3cret",
		"error", errors.New("hook-s3cret db/s3cret"), "json", `"jwt \"s3cret\""`, "url", url.QueryEscape(cfg.Auth.Secret.Value()))

	if log := r.log.String(); strings.Contains(log, "s3cret") || !strings.Contains(log, "[redacted] in prod") || len(r.lines()) != 2 {
		t.Errorf("the log:\n%s", log)
	}
}

func TestCountingACallAllocatesNothing(t *testing.T) {
	r := newRig(t, config.Default())
	call, outcome := &resolvers.Call{Field: reviews}, sent(time.Millisecond, "")
	if allocs := testing.AllocsPerRun(1000, func() { r.call(call, outcome) }); allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func BenchmarkCall(b *testing.B) {
	r := newRig(b, config.Default())
	call, outcome := &resolvers.Call{Field: reviews}, sent(3*time.Millisecond, "")
	b.ReportAllocs()
	for b.Loop() {
		r.call(call, outcome)
	}
}

func BenchmarkRequest(b *testing.B) {
	r := newRig(b, config.Default())
	caller := &resolvers.Caller{Header: http.Header{"Accept": {"*/*"}}}
	b.ReportAllocs()
	for b.Loop() {
		_, ended := r.Started(b.Context(), caller, ast.Query, "Page")
		ended()
	}
}

func BenchmarkRequestWithAnInventedName(b *testing.B) {
	r := newRig(b, config.Default())
	caller, names := &resolvers.Caller{}, make([]string, 1<<16)
	for i := range names {
		names[i] = fmt.Sprint("Invented", i)
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		_, ended := r.Started(b.Context(), caller, ast.Query, names[i%len(names)])
		ended()
	}
}

func BenchmarkLossInAnOutage(b *testing.B) {
	r := newRig(b, config.Default())
	loss := graph.Loss{Caller: &resolvers.Caller{}, Field: reviews, Err: &resolvers.Error{Code: resolvers.CircuitOpen}}
	b.ReportAllocs()
	for b.Loop() {
		r.Observe(b.Context(), loss)
	}
}
