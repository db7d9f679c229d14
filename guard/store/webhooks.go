package store

import (
	"context"
	"database/sql"
	"time"
)

// Webhook is a message that arrived before any operation was known by its reference.
type Webhook struct {
	ID            string
	ReferenceHash []byte
	Body          []byte
}

// HoldWebhook keeps a message for a while, in case its operation turns up.
func (s *Store) HoldWebhook(ctx context.Context, referenceHash, body []byte, life time.Duration) error {
	id := NewID()
	return s.exec(ctx, id, `INSERT INTO mainstay_webhooks (id, reference_hash, body, expires_at) VALUES ($1, $2, $3, $4)`,
		id, referenceHash, body, millis(time.Now().Add(life)))
}

// MatchedWebhooks returns held messages whose operations have turned up, the oldest
// first: those with the given reference, or with any when it is nil.
func (s *Store) MatchedWebhooks(ctx context.Context, referenceHash []byte, limit int) (held []Webhook, err error) {
	query, args := `SELECT id, reference_hash, body FROM mainstay_webhooks AS held
		WHERE EXISTS (SELECT 1 FROM mainstay_operations WHERE reference_hash = held.reference_hash)`, []any{limit}
	if referenceHash != nil {
		query, args = query+` AND reference_hash = $2`, append(args, referenceHash)
	}
	err = s.query(ctx, func(rows *sql.Rows) error {
		var w Webhook
		err := rows.Scan(&w.ID, &w.ReferenceHash, &w.Body)
		held = append(held, w)
		return err
	}, query+` ORDER BY id LIMIT $1`, args...)
	return held, err
}

// DropWebhook deletes a held message.
func (s *Store) DropWebhook(ctx context.Context, id string) error {
	return s.exec(ctx, id, `DELETE FROM mainstay_webhooks WHERE id = $1`, id)
}
