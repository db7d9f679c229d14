// Package telemetry tells operators what the gateway is doing. It is told of every
// request, call and failed field, and turns them into counters, traces and log lines.
// Prometheus and the dashboard read the same counters.
package telemetry

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/wait"
)

// Telemetry outlives reloads. It is safe for concurrent use.
type Telemetry struct {
	log        *slog.Logger
	level      slog.LevelVar
	secrets    atomic.Pointer[secrets]
	requestLog *requestLog
	// tracing is nil while no traces are exported.
	tracing atomic.Pointer[tracing]

	requests [len(requestKinds)]series
	// refused counts refused requests for the dashboard, and refusals by their exact code for Prometheus.
	refused      series
	refusals     *prometheus.CounterVec
	coreFailures *prometheus.CounterVec
	// zeroFields holds the fields whose failures are exported before they have had any.
	zeroFields atomic.Pointer[map[FieldKey]*schema.Field]
	// fields is replaced whole by a reload, so that calls read it without a lock.
	fields  atomic.Pointer[fieldTable]
	names   *nameTable
	history history
	// deadline is the settings' `deadline`, as a [time.Duration].
	deadline atomic.Int64

	stop       context.CancelFunc
	background sync.WaitGroup
}

// Options are what a [Telemetry] is made from.
type Options struct {
	// Logger takes the log. When it is nil, the log goes to Output in the given Format, "text" or "json".
	Logger *slog.Logger
	Output io.Writer
	Format string
}

// New returns a Telemetry that knows no fields until [Telemetry.Configure] is called.
func New(opts Options) *Telemetry {
	ctx, stop := context.WithCancel(context.Background())
	t := &Telemetry{stop: stop, refusals: newRefusals(), coreFailures: newCoreFailures(), names: newNameTable()}
	t.secrets.Store(&secrets{})
	t.fields.Store(&fieldTable{})
	t.log = slog.New(redacting{next: opts.handler(&t.level), secrets: &t.secrets})
	t.zeroFields.Store(&map[FieldKey]*schema.Field{})
	t.requestLog = newRequestLog(opts, &t.secrets)
	t.background.Go(func() { t.requestLog.run(ctx) })
	t.sample()
	t.background.Go(func() { wait.Every(ctx, Step, t.sample) })
	return t
}

func (opts Options) handler(level slog.Leveler) slog.Handler {
	switch {
	case opts.Logger != nil:
		return opts.Logger.Handler()
	case opts.Format == "json":
		return slog.NewJSONHandler(opts.Output, &slog.HandlerOptions{Level: level})
	}
	return slog.NewTextHandler(opts.Output, &slog.HandlerOptions{Level: level})
}

// Logger returns the log, which blanks out every secret that the settings have held.
func (t *Telemetry) Logger() *slog.Logger { return t.log }

// Configure applies a newly loaded project. Fields that stay keep their counts.
// After an error nothing has changed. Calls must not overlap each other, or Close.
func (t *Telemetry) Configure(cfg *config.Config, s *schema.Schema) error {
	var level slog.Level
	if err := level.UnmarshalText([]byte(cfg.Log.Level)); err != nil {
		return err
	}
	if err := t.configureTracing(cfg.Tracing); err != nil {
		return err
	}
	t.level.Set(level)
	t.deadline.Store(int64(cfg.Deadline))
	cfg.OnSecretChange(t.secretChanged)
	t.updateSecrets(func(old *secrets) *secrets { return old.with(cfg) })
	t.fields.Store(t.fields.Load().next(s))
	t.exportZeros(cfg, s)
	t.requestLog.enabled.Store(cfg.Log.Requests)
	return nil
}

// Close sends the spans and log lines that are still waiting, and stops all background work.
func (t *Telemetry) Close() {
	t.stopTracing(t.tracing.Swap(nil))
	t.stop()
	t.background.Wait()
}
