package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// followPrimary makes a pool connect only to a server that takes writes, and leave one that has stopped taking them.
func (d *postgres) followPrimary(config *pgxpool.Config) {
	conn, connectTimeout := config.ConnConfig, queryTimeout
	if slices.ContainsFunc(conn.Fallbacks, func(f *pgconn.FallbackConfig) bool { return f.Host != conn.Host || f.Port != conn.Port }) {
		connectTimeout = hostTimeout
	}
	conn.ConnectTimeout, config.PingTimeout = cmp.Or(conn.ConnectTimeout, connectTimeout), cmp.Or(config.PingTimeout, hostTimeout)
	conn.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	// A gateway that only reads would otherwise stay on a former primary, and never see another change.
	// PostgreSQL 14 and later report this setting with the first reply after it has changed.
	config.PrepareConn = func(_ context.Context, conn *pgx.Conn) (bool, error) {
		demoted := conn.PgConn().ParameterStatus("default_transaction_read_only") == "on"
		if demoted {
			d.pool.Reset()
		}
		return !demoted, nil
	}
}

// onPrimary runs a transaction. If its server is read-only or gone, so is that of the pool's
// other connections, and they are all dropped. A read-only server did nothing, so that is tried once more.
func (d *postgres) onPrimary(ctx context.Context, transact func(*pgxpool.Conn) error) (err error) {
	for range 2 {
		err = d.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
			err := transact(conn)
			if conn.Conn().IsClosed() || hasState(err, readOnlyTransaction) {
				d.pool.Reset()
			}
			return err
		})
		if !hasState(err, readOnlyTransaction) {
			break
		}
	}
	return err
}
