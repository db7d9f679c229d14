package telemetry

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
)

// redacting is a log handler that blanks out secrets, whoever logs them.
type redacting struct {
	next    slog.Handler
	secrets *atomic.Pointer[secrets]
}

func (h redacting) Enabled(ctx context.Context, level slog.Level) bool {
	return h.next.Enabled(ctx, level)
}

func (h redacting) Handle(ctx context.Context, record slog.Record) error {
	clean := slog.NewRecord(record.Time, record.Level, h.secrets.Load().hide(record.Message), record.PC)
	attrs := make([]slog.Attr, 0, 16)
	for attr := range record.Attrs {
		attrs = append(attrs, h.clean(attr))
	}
	clean.AddAttrs(attrs...)
	return h.next.Handle(ctx, clean)
}

func (h redacting) WithAttrs(attrs []slog.Attr) slog.Handler {
	return redacting{h.next.WithAttrs(h.cleanAll(attrs)), h.secrets}
}

func (h redacting) WithGroup(name string) slog.Handler {
	return redacting{h.next.WithGroup(name), h.secrets}
}

func (h redacting) cleanAll(attrs []slog.Attr) []slog.Attr {
	clean := make([]slog.Attr, len(attrs))
	for i, attr := range attrs {
		clean[i] = h.clean(attr)
	}
	return clean
}

func (h redacting) clean(attr slog.Attr) slog.Attr {
	var text string
	switch v := attr.Value.Resolve(); v.Kind() {
	case slog.KindGroup:
		return slog.GroupAttrs(attr.Key, h.cleanAll(v.Group())...)
	case slog.KindString:
		text = v.String()
	case slog.KindAny:
		text = fmt.Sprintf("%+v", v.Any())
	default:
		return attr // a number or a time
	}
	if hidden := h.secrets.Load().hide(text); hidden != text {
		attr.Value = slog.StringValue(hidden)
	}
	return attr
}
