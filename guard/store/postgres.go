package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
)

const (
	// channel carries the ids of operations that changed.
	channel = "mainstay_operations"
	// migrationLock is an advisory lock: "mainstay" in ASCII.
	migrationLock int64 = 0x6d61696e73746179
	// defaultConns is the size of the pool unless the URL sets pool_max_conns, and minConns what a migration needs.
	defaultConns, minConns = 12, 4
	// hostTimeout is how long a server has to answer a ping, or a new connection when the URL names others to try.
	hostTimeout = 2 * time.Second

	// SQLSTATE codes.
	deadlockDetected, readOnlyTransaction = "40P01", "25006"
)

type postgres struct {
	url     string
	pool    *pgxpool.Pool
	readers *sql.DB
	jobs    *river.Client[pgx.Tx]
}

func (*postgres) dialect() dialect {
	return dialect{
		goose:      goose.DialectPostgres,
		migrations: "migrations/postgres",
		hasTable:   `SELECT count(*) FROM pg_tables WHERE schemaname = current_schema() AND tablename = $1`,
		now:        `(extract(epoch FROM clock_timestamp()) * 1000)::bigint`,
		list:       `SELECT json_array_elements_text($1::text::json)`,
		poll:       100 * time.Millisecond,
	}
}

func (*postgres) exists() bool { return true }

func (d *postgres) connect(ctx context.Context) error {
	config, err := pgxpool.ParseConfig(d.url)
	if err != nil {
		// pgx's message quotes the URL, and cannot always find the password in a broken one.
		return errors.New("`store` is neither sqlite:PATH nor a valid PostgreSQL URL")
	}
	if !strings.Contains(d.url, "pool_max_conns") {
		config.MaxConns = defaultConns
	}
	config.MaxConns = max(config.MaxConns, minConns)
	d.followPrimary(config)
	if d.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return err
	}
	d.readers = stdlib.OpenDBFromPool(d.pool)
	d.jobs, err = river.NewClient(riverpgxv5.New(d.pool), &river.Config{Logger: silent(), FetchCooldown: fetchCooldown})
	return err
}

func (d *postgres) close() {
	_ = d.readers.Close() // its connections are the pool's
	d.pool.Close()
}

func (d *postgres) reader() *sql.DB { return d.readers }

// commit sends the changes as one pipeline, which the server runs as a transaction.
// That is one round trip, and a gateway that stalls holds no row locked.
func (d *postgres) commit(ctx context.Context, changes []*change) error {
	return d.onPrimary(ctx, func(conn *pgxpool.Conn) error {
		for {
			// A deadlock is rolled back. Only a sweep, which takes many rows, can cause one.
			if err := conn.SendBatch(ctx, batchOf(changes)).Close(); !hasState(err, deadlockDetected) {
				return commitError(err)
			}
		}
	})
}

func batchOf(changes []*change) *pgx.Batch {
	batch := &pgx.Batch{}
	for _, c := range changes {
		batch.Queue(c.query, c.args...).Exec(func(tag pgconn.CommandTag) error {
			c.changed = tag.RowsAffected()
			return nil
		})
		if c.announce != "" {
			batch.Queue(`SELECT pg_notify($1, $2)`, channel, c.announce)
		}
	}
	return batch
}

// commitError marks the error of a commit that may have happened.
func commitError(err error) error {
	if err == nil || pgconn.SafeToRetry(err) || hasState(err, readOnlyTransaction) {
		return err
	}
	return unclear(err)
}

func hasState(err error, code string) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == code
}

func (d *postgres) enqueue(ctx context.Context, c *change, job job) error {
	return d.onPrimary(ctx, func(conn *pgxpool.Conn) error { return d.enqueueOn(ctx, conn, c, job) })
}

func (d *postgres) enqueueOn(ctx context.Context, conn *pgxpool.Conn, c *change, job job) error {
	// The server ends the transaction if this gateway stalls inside it.
	begin := fmt.Sprintf(`BEGIN; SET LOCAL idle_in_transaction_session_timeout = %d`, queryTimeout.Milliseconds())
	tx, err := conn.BeginTx(ctx, pgx.TxOptions{BeginQuery: begin})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback(ctx) }()
	tag, err := tx.Exec(ctx, c.query, c.args...)
	if c.changed = tag.RowsAffected(); err != nil || c.changed == 0 {
		return err
	}
	if _, err := d.jobs.InsertTx(ctx, tx, job, nil); err != nil {
		return err
	}
	return commitError(tx.Commit(ctx))
}

func (d *postgres) listen(ctx context.Context, awaited *watches) error {
	return d.session(ctx, `LISTEN `+channel, func(conn *pgx.Conn) error {
		for {
			notice, err := conn.WaitForNotification(ctx)
			if err != nil {
				return err
			}
			awaited.markDirty(notice.Payload)
		}
	})
}

// session runs use on a connection of its own, which starts with the given statement.
func (d *postgres) session(ctx context.Context, statement string, use func(*pgx.Conn) error) error {
	conn, err := pgx.ConnectConfig(ctx, d.pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, statement); err != nil {
		return err
	}
	return use(conn)
}

func (d *postgres) river(config *river.Config) (riverClient, error) {
	return river.NewClient(riverpgxv5.New(d.pool), config)
}

func (d *postgres) migrating(ctx context.Context, migrate func(*sql.DB) error) error {
	return d.session(ctx, fmt.Sprintf(`SELECT pg_advisory_lock(%d)`, migrationLock),
		func(*pgx.Conn) error { return migrate(d.readers) })
}

func (d *postgres) migrateRiver(ctx context.Context, version int) error {
	return migrateRiver(ctx, riverpgxv5.New(d.pool), version)
}
