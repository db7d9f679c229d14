package store

import (
	"context"
	"database/sql"
	"time"
)

// Switches returns the targets that are switched off, each with its expiry, which is zero for never.
func (s *Store) Switches(ctx context.Context) (map[string]time.Time, error) {
	off := map[string]time.Time{}
	err := s.query(ctx, func(rows *sql.Rows) error {
		var target string
		var until int64
		err := rows.Scan(&target, &until)
		off[target] = fromMillis(until)
		return err
	}, `SELECT target, expires_at FROM mainstay_switches WHERE expires_at = 0 OR expires_at > $1`, millis(time.Now()))
	return off, err
}

// PutSwitch switches a target off until the given time, or for good when that is zero.
func (s *Store) PutSwitch(ctx context.Context, target string, until time.Time) error {
	return s.exec(ctx, target, `INSERT INTO mainstay_switches (target, expires_at) VALUES ($1, $2)
		ON CONFLICT (target) DO UPDATE SET expires_at = excluded.expires_at`, target, millis(until))
}

// DeleteSwitch switches a target back on.
func (s *Store) DeleteSwitch(ctx context.Context, target string) error {
	return s.exec(ctx, target, `DELETE FROM mainstay_switches WHERE target = $1`, target)
}
