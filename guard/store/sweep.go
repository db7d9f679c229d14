package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

const (
	// sweepChunk is the most rows that one transaction deletes, so that writes never wait long behind it.
	sweepChunk = 500
	// maxTokens and maxWebhooks bound the tables that grow without any write. Past them the oldest rows go early.
	maxTokens   = 1_000_000
	maxWebhooks = 100_000
)

// Sweep deletes all that has expired. Operations that are not final stay for good.
func (s *Store) Sweep(ctx context.Context) error {
	if exists, err := s.openExisting(ctx); !exists || err != nil {
		return err
	}
	now := millis(time.Now())
	for _, table := range []struct {
		name, key, expired string
		limit              int
	}{
		{"mainstay_operations", "id", `status IN ('DONE', 'FAILED') AND due_at <= $1`, 0},
		{"mainstay_webhooks", "id", `expires_at <= $1`, maxWebhooks},
		{"mainstay_tokens", "token_hash", `expires_at <= $1`, maxTokens},
		{"mainstay_switches", "target", `expires_at BETWEEN 1 AND $1`, 0},
		// Locks run on the database's clock, which may be behind this one.
		{"mainstay_locks", "name_hash", `expires_at <= $1 AND expires_at <= ` + s.db.dialect().now, 0},
	} {
		cutoff, err := s.cutoff(ctx, table.name, table.limit)
		if err != nil {
			return err
		}
		// The condition is repeated for a row that is renewed while the statement waits for it.
		query := fmt.Sprintf(`DELETE FROM %[1]s WHERE %[3]s AND %[2]s IN (SELECT %[2]s FROM %[1]s WHERE %[3]s LIMIT %[4]d)`,
			table.name, table.key, table.expired, sweepChunk)
		for more := true; more; {
			chunk := &change{query: query, args: []any{max(now, cutoff)}}
			if _, err := s.apply(ctx, chunk); err != nil {
				return err
			}
			more = chunk.changed == sweepChunk
		}
	}
	return nil
}

// cutoff returns the expiry up to which rows must go to keep a table within limit, or 0. A limit of 0 is no bound.
func (s *Store) cutoff(ctx context.Context, table string, limit int) (expiry int64, err error) {
	if limit == 0 {
		return 0, nil
	}
	err = s.query(ctx, func(rows *sql.Rows) error { return rows.Scan(&expiry) },
		`SELECT expires_at FROM `+table+` ORDER BY expires_at DESC LIMIT 1 OFFSET $1`, limit)
	return expiry, err
}
