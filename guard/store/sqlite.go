package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	_ "modernc.org/sqlite" // the driver

	"github.com/mainstay/mainstay/internal/wait"
)

// Other processes' changes are looked for every changePoll. A change is dated before it is committed,
// so each look goes back by changeOverlap; one that took longer is found by the poll in watch.go.
const changePoll, changeOverlap = 10 * time.Millisecond, 100 * time.Millisecond

// sqlite is a file in WAL mode. Each process has one writer, and several readers that never wait for it.
type sqlite struct {
	path            string
	writer, readers *sql.DB
	jobs            *river.Client[*sql.Tx]
	// statements belongs to the one committer.
	statements map[string]*sql.Stmt
}

func (*sqlite) dialect() dialect {
	return dialect{
		goose:      goose.DialectSQLite3,
		migrations: "migrations/sqlite",
		hasTable:   `SELECT count(*) FROM sqlite_schema WHERE name = $1`,
		now:        `CAST(unixepoch('subsec') * 1000 AS integer)`,
		list:       `SELECT value FROM json_each($1)`,
		poll:       25 * time.Millisecond,
	}
}

func (d *sqlite) exists() bool {
	_, err := os.Stat(d.path)
	return err == nil
}

func (d *sqlite) connect(context.Context) error {
	// Replies are private, and SQLite would create the file for all to read.
	file, err := os.OpenFile(d.path, os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if d.writer, err = openSQLite(d.path, 1, queryTimeout); err != nil {
		return err
	}
	if d.readers, err = openSQLite(d.path, 4, queryTimeout); err != nil {
		return err
	}
	d.statements = map[string]*sql.Stmt{}
	d.jobs, err = river.NewClient(riversqlite.New(d.writer), &river.Config{Logger: silent(), FetchCooldown: fetchCooldown})
	return err
}

// openSQLite returns a pool whose transactions are durable, and wait for other processes' up to busy.
func openSQLite(path string, conns int, busy time.Duration) (*sql.DB, error) {
	options := url.Values{
		"_txlock": {"immediate"},
		"_pragma": {fmt.Sprintf("busy_timeout(%d)", busy.Milliseconds()), "synchronous(FULL)"},
	}
	escaped := (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()
	db, err := sql.Open("sqlite", "file:"+escaped+"?"+options.Encode())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(conns)
	db.SetMaxIdleConns(conns)
	return db, nil
}

func (d *sqlite) close() {
	_ = d.readers.Close() // every change is durable already
	_ = d.writer.Close()
}

func (d *sqlite) reader() *sql.DB { return d.readers }

func (d *sqlite) commit(ctx context.Context, changes []*change) error {
	for _, c := range changes {
		if d.statements[c.query] == nil {
			statement, err := d.writer.PrepareContext(ctx, c.query)
			if err != nil {
				return err
			}
			d.statements[c.query] = statement
		}
	}
	return d.transact(ctx, func(tx *sql.Tx) error {
		// The transaction already ends with ctx. The driver would start a goroutine for each statement that could be cancelled.
		ctx := context.WithoutCancel(ctx)
		for _, c := range changes {
			if err := c.setChanged(tx.StmtContext(ctx, d.statements[c.query]).ExecContext(ctx, c.args...)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (d *sqlite) enqueue(ctx context.Context, c *change, job job) error {
	return d.transact(ctx, func(tx *sql.Tx) error {
		if err := c.setChanged(tx.ExecContext(ctx, c.query, c.args...)); err != nil || c.changed == 0 {
			return err
		}
		_, err := d.jobs.InsertTx(ctx, tx, job, nil)
		return err
	})
}

func (c *change) setChanged(result sql.Result, err error) error {
	if err == nil {
		c.changed, err = result.RowsAffected()
	}
	return err
}

func (d *sqlite) transact(ctx context.Context, run func(*sql.Tx) error) error {
	tx, err := d.writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := run(tx); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	if err := tx.Commit(); err != nil {
		return unclear(err)
	}
	return nil
}

// listen replaces PostgreSQL's NOTIFY by looking for recent changes, at a cost that does not grow
// with the number of waiters. The processes of one machine share a clock.
func (d *sqlite) listen(ctx context.Context, awaited *watches) error {
	var seen map[string]int64
	for last := time.Now(); wait.For(ctx, changePoll); {
		since := last.Add(-changeOverlap)
		if last = time.Now(); awaited.isEmpty() {
			continue
		}
		recent, err := d.changedSince(ctx, since)
		if err != nil {
			return err
		}
		for id, version := range recent {
			if seen[id] != version {
				awaited.markDirty(id)
			}
		}
		seen = recent
	}
	return ctx.Err()
}

func (d *sqlite) changedSince(ctx context.Context, since time.Time) (map[string]int64, error) {
	rows, err := d.readers.QueryContext(ctx,
		`SELECT id, version FROM mainstay_operations WHERE async = 1 AND updated_at > $1`, millis(since))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	versions := map[string]int64{}
	for rows.Next() {
		var id string
		var version int64
		if err := rows.Scan(&id, &version); err != nil {
			return nil, err
		}
		versions[id] = version
	}
	return versions, rows.Err()
}

func (d *sqlite) river(config *river.Config) (riverClient, error) {
	return river.NewClient(riversqlite.New(d.writer), config)
}

// migrating holds a transaction on an empty database beside the store. That is a
// file lock on every system, and it ends with its process.
func (d *sqlite) migrating(ctx context.Context, migrate func(*sql.DB) error) error {
	lock, err := openSQLite(d.path+"-lock", 1, openTimeout)
	if err != nil {
		return err
	}
	defer lock.Close()
	held, err := lock.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = held.Rollback() }()
	if _, err := d.writer.ExecContext(ctx, `PRAGMA journal_mode = WAL`); err != nil {
		return err
	}
	// goose holds a connection while River needs the writer.
	return migrate(d.readers)
}

func (d *sqlite) migrateRiver(ctx context.Context, version int) error {
	return migrateRiver(ctx, riversqlite.New(d.writer), version)
}
