package store

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/riverqueue/river"
)

const (
	// fetchCooldown is the least time between two fetches of jobs, and fetchPoll the most.
	fetchCooldown = 10 * time.Millisecond
	fetchPoll     = 500 * time.Millisecond
	// minJobTime is the time after which any job may be thought to have lost its worker.
	minJobTime = 5 * time.Second
	// maxWorkers is River's limit for one queue.
	maxWorkers = 10_000
)

// riverClient is a [river.Client] of either database.
type riverClient interface {
	Start(ctx context.Context) error
	Stop(ctx context.Context) error
}

// job asks a worker to look at an operation. It carries no state of its own: it is
// delivered at least once, and the operation says what is left to do.
type job struct {
	Operation string `json:"operation"`
	// Longest is how long a worker may spend on it at once. After that River gives the job to another worker.
	Longest time.Duration `json:"longest"`
	service string
}

func (job) Kind() string { return "mainstay_write" }

func (j job) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: queueName(j.service), MaxAttempts: math.MaxInt16}
}

// queueName fits any service's name to River's rules.
func queueName(service string) string {
	sum := sha256.Sum256([]byte(service))
	return fmt.Sprintf("writes_%x", sum[:8])
}

// Enqueue is [Store.Claim] for a QUEUED operation: it saves a job in the same
// transaction. longest bounds the time that a worker spends on it at once.
func (s *Store) Enqueue(ctx context.Context, op *Operation, longest time.Duration) (*Operation, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	return s.claim(ctx, op, func(c *change) (bool, error) {
		err := s.db.enqueue(ctx, c, job{Operation: op.ID, Longest: longest, service: op.Service})
		return c.changed > 0, err
	})
}

// Worker looks at a queued operation, and returns how soon it wants to again, or 0 for never.
type Worker func(id string) (again time.Duration)

type riverWorker struct {
	river.WorkerDefaults[job]
	work Worker
}

func (w *riverWorker) Work(_ context.Context, j *river.Job[job]) error {
	if again := w.work(j.Args.Operation); again > 0 {
		return river.JobSnooze(again)
	}
	return nil
}

func (*riverWorker) Timeout(j *river.Job[job]) time.Duration {
	return max(j.Args.Longest, minJobTime)
}

func (*riverWorker) NextRetry(*river.Job[job]) time.Time { return time.Now().Add(time.Second) }

// Work hands queued operations to work, at most workers[service] at once for each
// service. It returns when ctx has ended and work has returned, or if it cannot start.
func (s *Store) Work(ctx context.Context, workers map[string]int, work Worker) error {
	if err := s.open(ctx); err != nil {
		return err
	}
	config := &river.Config{
		Logger:                      slog.New(debugOnly{s.log.Handler()}),
		Queues:                      map[string]river.QueueConfig{},
		Workers:                     river.NewWorkers(),
		FetchCooldown:               fetchCooldown,
		FetchPollInterval:           fetchPoll,
		JobTimeout:                  minJobTime,
		RescueStuckJobsAfter:        minJobTime,
		CompletedJobRetentionPeriod: time.Minute,
	}
	river.AddWorker(config.Workers, &riverWorker{work: work})
	for service, n := range workers {
		config.Queues[queueName(service)] = river.QueueConfig{MaxWorkers: min(n, maxWorkers)}
	}
	client, err := s.db.river(config)
	if err != nil {
		return err
	}
	if err := client.Start(ctx); err != nil {
		return err
	}
	<-ctx.Done()
	return client.Stop(context.WithoutCancel(ctx))
}

func silent() *slog.Logger { return slog.New(slog.DiscardHandler) }

// debugOnly shows River's log only when debugging: in an outage it has a line for every poll.
type debugOnly struct{ slog.Handler }

func (h debugOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, slog.LevelDebug)
}
