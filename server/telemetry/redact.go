package telemetry

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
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
	clean.AddAttrs(h.clean(slices.Collect(record.Attrs))...)
	return h.next.Handle(ctx, clean)
}

func (h redacting) WithAttrs(attrs []slog.Attr) slog.Handler {
	return redacting{h.next.WithAttrs(h.clean(attrs)), h.secrets}
}

func (h redacting) WithGroup(name string) slog.Handler {
	return redacting{h.next.WithGroup(name), h.secrets}
}

func (h redacting) clean(attrs []slog.Attr) []slog.Attr {
	clean := slices.Clone(attrs)
	for i, attr := range attrs {
		v := attr.Value.Resolve()
		if v.Kind() == slog.KindGroup {
			clean[i].Value = slog.GroupValue(h.clean(v.Group())...)
			continue
		}
		text := fmt.Sprintf("%+v", v.Any())
		if hidden := h.secrets.Load().hide(text); hidden != text {
			clean[i].Value = slog.StringValue(hidden)
		}
	}
	return clean
}
