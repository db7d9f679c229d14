package telemetry

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"reflect"
	"strings"
	"sync/atomic"
	"time"

	"github.com/vektah/gqlparser/v2/ast"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

const (
	// flushTimeout bounds the sending of the last spans.
	flushTimeout = 3 * time.Second
	// longestName bounds what a span keeps of an operation's name.
	longestName = 200
)

// tracing exports spans. They hold names from the schema and codes, and never
// arguments, headers, URLs or causes.
type tracing struct {
	settings *config.Tracing
	provider *sdktrace.TracerProvider
	tracer   trace.Tracer
}

func (t *Telemetry) configureTracing(settings *config.Tracing) error {
	if running := t.tracing.Load(); running != nil && reflect.DeepEqual(running.settings, settings) {
		return nil
	}
	var next *tracing
	if settings != nil {
		var err error
		if next, err = newTracing(settings, t.log); err != nil {
			return fmt.Errorf("tracing: %w", err)
		}
	}
	t.stopTracing(t.tracing.Swap(next))
	return nil
}

func newTracing(settings *config.Tracing, log *slog.Logger) (*tracing, error) {
	endpoint, err := url.Parse(settings.Endpoint)
	if err != nil {
		return nil, err
	}
	if strings.Trim(endpoint.Path, "/") == "" {
		endpoint.Path = "/v1/traces"
	}
	exporter, err := otlptracehttp.New(context.Background(),
		otlptracehttp.WithEndpointURL(endpoint.String()), otlptracehttp.WithHeaders(settings.Headers))
	if err != nil {
		return nil, err
	}
	// The provider lays this over the environment's resource, so OTEL_SERVICE_NAME has to be put back on top.
	service, err := resource.Merge(resource.NewSchemaless(attribute.String("service.name", "mainstay")), resource.Environment())
	if err != nil {
		return nil, err
	}
	provider := sdktrace.NewTracerProvider(
		sdktrace.WithBatcher(&quietExporter{SpanExporter: exporter, log: log}),
		sdktrace.WithSampler(sdktrace.ParentBased(sdktrace.TraceIDRatioBased(settings.Sample))),
		sdktrace.WithResource(service),
	)
	return &tracing{settings, provider, provider.Tracer("mainstay")}, nil
}

// stopTracing flushes and shuts down old, which may be nil, in the background.
func (t *Telemetry) stopTracing(old *tracing) {
	if old == nil {
		return
	}
	t.background.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
		defer cancel()
		if err := old.provider.Shutdown(ctx); err != nil {
			t.log.Warn("the last spans were not sent", "error", err)
		}
	})
}

// quietExporter logs a collector's outage once, where the SDK would print every failed batch to stderr.
type quietExporter struct {
	sdktrace.SpanExporter
	log     *slog.Logger
	failing atomic.Bool
}

func (e *quietExporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	err := e.SpanExporter.ExportSpans(ctx, spans)
	if wasFailing := e.failing.Swap(err != nil); err != nil && !wasFailing {
		e.log.Warn("cannot export traces; dropping them until the collector is back", "error", err)
	}
	return nil
}

// spanKey marks the spans that began here. One that a Go program put in the context is not ours to end.
type spanKey struct{ kind trace.SpanKind }

func (tr *tracing) begin(ctx context.Context, name string, kind trace.SpanKind) context.Context {
	ctx, span := tr.tracer.Start(ctx, name, trace.WithSpanKind(kind))
	return context.WithValue(ctx, spanKey{kind}, span)
}

// recording returns the span that began here, or nil when there is none or it is not sampled.
func recording(ctx context.Context, kind trace.SpanKind) trace.Span {
	if span, ours := ctx.Value(spanKey{kind}).(trace.Span); ours && span.IsRecording() {
		return span
	}
	return nil
}

func (tr *tracing) beginCall(ctx context.Context, call *resolvers.Call) context.Context {
	ctx = tr.begin(ctx, call.Field.Coordinate, trace.SpanKindClient)
	if span := recording(ctx, trace.SpanKindClient); span != nil {
		span.SetAttributes(
			attribute.String("mainstay.service", call.Field.Service),
			attribute.Bool("mainstay.core", call.Core),
			attribute.Int("mainstay.items", call.Len()),
		)
	}
	return ctx
}

func endCall(ctx context.Context, result outcome, end callEnd) {
	span := recording(ctx, trace.SpanKindClient)
	if span == nil {
		return
	}
	span.SetAttributes(attribute.String("mainstay.outcome", result.String()), attribute.Int("mainstay.attempts", end.Attempts))
	if end.Err != nil {
		span.SetStatus(codes.Error, result.String())
	}
	span.End()
}

// beginRequest keeps the operation's name out of the span's: any client can make up new ones.
func (tr *tracing) beginRequest(ctx context.Context, caller *resolvers.Caller, kind ast.Operation, name string) context.Context {
	ctx = tr.begin(ctx, string(kind), trace.SpanKindServer)
	if span := recording(ctx, trace.SpanKindServer); span != nil {
		span.SetAttributes(
			attribute.String("graphql.operation.type", string(kind)),
			attribute.String("graphql.operation.name", name[:min(len(name), longestName)]),
			attribute.String("mainstay.request_id", caller.RequestID),
		)
	}
	return ctx
}

func endRequest(ctx context.Context, result outcome) {
	if span := recording(ctx, trace.SpanKindServer); span != nil {
		span.SetAttributes(attribute.String("mainstay.outcome", result.String()))
		span.End()
	}
}

func traceLoss(ctx context.Context, field *schema.Field, result outcome, served string) {
	if span := recording(ctx, trace.SpanKindServer); span != nil {
		span.AddEvent("field lost", trace.WithAttributes(
			attribute.String("mainstay.field", field.Coordinate),
			attribute.String("mainstay.code", result.String()),
			attribute.String("mainstay.served", served),
		))
	}
}
