// Package store keeps what gateways must agree on and must not forget: operations,
// their queue, locks, tokens and switches. It runs on SQLite, for the processes of
// one machine, and on PostgreSQL. Locks and tokens can live in Redis instead.
//
// The store knows how to save an operation atomically, and nothing of the rules
// that change its status: those are in package writes.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river"
)

const (
	// queryTimeout bounds one query or one commit, and openTimeout one opening with its migrations.
	queryTimeout = 5 * time.Second
	openTimeout  = time.Minute
	// reopenAfter is how long a failure to open is remembered, so that an outage is refused quickly.
	reopenAfter = 250 * time.Millisecond
)

var (
	// ErrNewer means that a later version of Mainstay has changed the store's format.
	ErrNewer = errors.New("the store was written by a newer version of Mainstay")
	// ErrUnclear marks a failed change that may have been saved all the same.
	ErrUnclear = errors.New("the store did not confirm the change")
	// ErrNotFound means that there is no such operation.
	ErrNotFound = errors.New("no such operation")

	errClosed = errors.New("the store is closed")
)

// database is all that differs between SQLite and PostgreSQL.
type database interface {
	// exists reports whether connecting would find a database rather than create one.
	exists() bool
	// connect prepares the connections. It changes nothing in a database that exists.
	connect(ctx context.Context) error
	close()
	dialect() dialect
	// reader is the pool for queries.
	reader() *sql.DB

	// commit runs the changes in one transaction.
	commit(ctx context.Context, changes []*change) error
	// enqueue runs c and, if it changed a row, adds the job in the same transaction.
	enqueue(ctx context.Context, c *change, job job) error
	// listen marks each announced operation as dirty, until ctx ends or the connection breaks.
	listen(ctx context.Context, awaited *watches) error
	river(config *river.Config) (riverClient, error)

	// migrating runs migrate while no other process does.
	migrating(ctx context.Context, migrate func(*sql.DB) error) error
	migrateRiver(ctx context.Context, version int) error
}

// dialect holds a database's SQL where the two cannot share it.
type dialect struct {
	goose      goose.Dialect
	migrations string
	// hasTable counts the tables named $1.
	hasTable string
	// now is the database's clock in milliseconds, and list the rows of the JSON list in $1.
	now, list string
	// poll is the least pause between two looks at the operations that are awaited.
	poll time.Duration
}

// Store is a database that is opened when first needed, and again after a failure.
// Reading from a SQLite file that does not exist finds nothing and creates nothing.
// A Store is safe for concurrent use.
type Store struct {
	db  database
	log *slog.Logger

	ready   atomic.Bool
	mu      sync.Mutex
	opening *opening

	changes chan *change
	watches watches

	untilClose context.Context
	end        context.CancelFunc
	tasks      sync.WaitGroup
}

// opening is one attempt to open the database. Its other fields are set once done is closed.
type opening struct {
	done chan struct{}
	err  error
	at   time.Time
}

// New returns the store at url, which is "sqlite:PATH" or a PostgreSQL URL. log may be nil.
func New(url string, log *slog.Logger) *Store {
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	s := &Store{db: &postgres{url: url}, log: log, changes: make(chan *change, maxGroup), watches: newWatches()}
	if path, ok := strings.CutPrefix(url, "sqlite:"); ok {
		s.db = &sqlite{path: path}
	}
	s.untilClose, s.end = context.WithCancel(context.Background())
	return s
}

// Check returns [ErrNewer] for a store that this version must not use. A store
// that is absent or out of reach passes, because reads go on without it.
func (s *Store) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	if _, err := s.openExisting(ctx); errors.Is(err, ErrNewer) {
		return err
	}
	return nil
}

// Close releases the store. Whatever uses it afterwards fails.
func (s *Store) Close() error {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.tasks.Wait()
	if s.ready.Swap(false) {
		s.db.close()
	}
	return nil
}

// open makes the database ready, and creates it if need be.
func (s *Store) open(ctx context.Context) error {
	if s.ready.Load() {
		return nil
	}
	attempt := s.startOpening()
	if attempt == nil {
		return errClosed
	}
	select {
	case <-attempt.done:
		return attempt.err
	case <-ctx.Done():
		return fmt.Errorf("opening the store: %w", ctx.Err())
	}
}

func (s *Store) openExisting(ctx context.Context) (exists bool, err error) {
	if !s.ready.Load() && !s.db.exists() {
		return false, nil
	}
	return true, s.open(ctx)
}

// startOpening returns the attempt to wait for, or nil when the store is closed.
// An attempt runs on its own, so that no caller's deadline cuts a migration short.
func (s *Store) startOpening() *opening {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.untilClose.Err() != nil {
		return nil
	}
	if last := s.opening; last != nil && (last.err == nil || time.Since(last.at) < reopenAfter) {
		return last
	}
	attempt := &opening{done: make(chan struct{})}
	s.opening = attempt
	s.tasks.Go(func() {
		defer close(attempt.done)
		if err := s.start(); err != nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			attempt.err, attempt.at = fmt.Errorf("opening the store: %w", err), time.Now()
		}
	})
	return attempt
}

func (s *Store) start() error {
	ctx, cancel := context.WithTimeout(s.untilClose, openTimeout)
	defer cancel()
	if err := s.db.connect(ctx); err != nil {
		return err
	}
	if err := migrate(ctx, s.db); err != nil {
		s.db.close()
		return err
	}
	s.tasks.Go(s.commitGroups)
	s.tasks.Go(s.watch)
	s.ready.Store(true)
	return nil
}

// query calls scan for each row.
func (s *Store) query(ctx context.Context, scan func(*sql.Rows) error, query string, args ...any) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	if exists, err := s.openExisting(ctx); !exists || err != nil {
		return err
	}
	rows, err := s.db.reader().QueryContext(ctx, query, args...)
	if err != nil {
		return fmt.Errorf("reading the store: %w", err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// count returns the number that a query selects, or 0 when it selects no row.
func (s *Store) count(ctx context.Context, query string, args ...any) (n int, err error) {
	err = s.query(ctx, func(rows *sql.Rows) error { return rows.Scan(&n) }, query, args...)
	return n, err
}

// millis is a time as it is stored.
func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func fromMillis(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}
