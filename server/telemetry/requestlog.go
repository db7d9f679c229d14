package telemetry

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

const (
	// flushEvery is how long a line may wait to be written, and maxPending how many may wait.
	flushEvery = 100 * time.Millisecond
	maxPending = 20_000
	// flushBytes is about the most that goes in one write.
	flushBytes = 32 << 10
	// maxTextLength bounds each value that a client chooses, and maxLostListed the fields in a line.
	maxTextLength = 128
	maxLostListed = 10
)

// requestLog writes the lines of log.requests. It does so in the background and in bulk, so that
// a request costs no system call, and a log that has stopped taking lines holds up no response.
type requestLog struct {
	enabled atomic.Bool

	mu      sync.Mutex
	pending []requestLine
	dropped int
	// wake is signalled when pending gets its first line.
	wake chan struct{}

	// handler writes to buffer, which is then copied to output. Under a program's own logger both go unused.
	handler slog.Handler
	buffer  bytes.Buffer
	output  io.Writer
}

// requestLine holds nothing of its request's memory.
type requestLine struct {
	end                             time.Time
	duration                        time.Duration
	kind                            ast.Operation
	outcome                         string
	code                            resolvers.Code
	calls                           int
	lost                            []*schema.Field
	id, name, client, clientVersion string
	issuer, subject                 string
}

func newRequestLog(opts Options, secrets *atomic.Pointer[secrets]) *requestLog {
	l := &requestLog{wake: make(chan struct{}, 1), output: opts.Output}
	opts.Output = &l.buffer
	l.handler = redacting{next: opts.handler(slog.LevelInfo), secrets: secrets}
	return l
}

// add queues a line, which it completes from the caller.
func (l *requestLog) add(caller *resolvers.Caller, line requestLine) {
	header := caller.Header
	line.id, line.issuer, line.calls = caller.RequestID, caller.Issuer, int(caller.Calls.Load())
	line.name, line.subject, line.code = clip(line.name), clip(caller.Subject), resolvers.Code(clip(string(line.code)))
	line.client = clip(cmp.Or(header.Get("Apollographql-Client-Name"), header.Get("Graphql-Client-Name")))
	line.clientVersion = clip(cmp.Or(header.Get("Apollographql-Client-Version"), header.Get("Graphql-Client-Version")))

	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.pending) == maxPending {
		l.dropped++
		return
	}
	if l.pending = append(l.pending, line); len(l.pending) == 1 {
		select {
		case l.wake <- struct{}{}:
		default:
		}
	}
}

// clip returns a bounded copy of a text.
func clip(text string) string {
	if len(text) > maxTextLength {
		return strings.ToValidUTF8(text[:maxTextLength], "") + "…"
	}
	return strings.Clone(text)
}

// run writes lines until ctx ends, and then those that are left.
func (l *requestLog) run(ctx context.Context) {
	var spare []requestLine
	for last := false; !last; {
		select {
		case <-l.wake:
		case <-ctx.Done():
		}
		select {
		case <-time.After(flushEvery):
		case <-ctx.Done():
			last = true
		}
		l.mu.Lock()
		lines, dropped := l.pending, l.dropped
		l.pending, l.dropped = spare, 0
		l.mu.Unlock()
		l.write(context.WithoutCancel(ctx), lines, dropped)
		clear(lines)
		spare = lines[:0]
	}
}

// write ignores errors, since there is nowhere to report that the log fails.
func (l *requestLog) write(ctx context.Context, lines []requestLine, dropped int) {
	for i := range lines {
		if _ = l.handler.Handle(ctx, lines[i].record()); l.buffer.Len() >= flushBytes {
			_, _ = l.buffer.WriteTo(l.output)
			l.buffer.Reset()
		}
	}
	if dropped > 0 {
		slog.New(l.handler).WarnContext(ctx, "The log is too slow, so some requests were left out of it", "skipped", dropped)
	}
	_, _ = l.buffer.WriteTo(l.output)
	l.buffer.Reset()
}

func (line *requestLine) record() slog.Record {
	attrs := make([]slog.Attr, 0, 13)
	add := func(key, text string) {
		if text != "" {
			attrs = append(attrs, slog.String(key, text))
		}
	}
	add("requestId", line.id)
	add("type", string(line.kind))
	add("name", line.name)
	add("client", line.client)
	add("clientVersion", line.clientVersion)
	add("issuer", line.issuer)
	add("subject", line.subject)
	add("outcome", line.outcome)
	add("code", string(line.code))
	if line.kind != "" {
		attrs = append(attrs, slog.Float64("durationMs", float64(line.duration.Microseconds())/1000), slog.Int("calls", line.calls))
	}
	add("lost", listFields(line.lost))
	record := slog.NewRecord(line.end, slog.LevelInfo, "request", 0)
	record.AddAttrs(attrs...)
	return record
}

func listFields(fields []*schema.Field) string {
	var names []string
	for _, field := range fields[:min(len(fields), maxLostListed)] {
		names = append(names, field.Coordinate)
	}
	if len(fields) > maxLostListed {
		names = append(names, "…")
	}
	return strings.Join(names, ",")
}
