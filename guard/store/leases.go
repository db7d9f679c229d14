package store

import (
	"context"
	"time"
)

// Leases keeps what lasts only for a while: locks and tokens. They expire by the clock of the server that holds them.
type Leases interface {
	// Lock takes a lock for owner, or extends the one that owner holds, and reports whether it could.
	Lock(ctx context.Context, nameHash []byte, owner string, lease time.Duration) (bool, error)
	// Unlock frees a lock if owner holds it.
	Unlock(ctx context.Context, nameHash []byte, owner string) error
	PutToken(ctx context.Context, tokenHash []byte, life time.Duration) error
	HasToken(ctx context.Context, tokenHash []byte) (bool, error)
}

var _ Leases = (*Store)(nil)

// Lock implements [Leases].
func (s *Store) Lock(ctx context.Context, nameHash []byte, owner string, lease time.Duration) (bool, error) {
	now := s.db.dialect().now
	return s.apply(ctx, &change{
		query: `INSERT INTO mainstay_locks AS held (name_hash, owner, expires_at) VALUES ($1, $2, ` + now + ` + $3)
			ON CONFLICT (name_hash) DO UPDATE SET owner = excluded.owner, expires_at = excluded.expires_at
			WHERE held.owner = excluded.owner OR held.expires_at <= ` + now,
		args: []any{nameHash, owner, lease.Milliseconds()},
		row:  string(nameHash),
	})
}

// Unlock implements [Leases].
func (s *Store) Unlock(ctx context.Context, nameHash []byte, owner string) error {
	return s.exec(ctx, string(nameHash), `DELETE FROM mainstay_locks WHERE name_hash = $1 AND owner = $2`, nameHash, owner)
}

// PutToken implements [Leases].
func (s *Store) PutToken(ctx context.Context, tokenHash []byte, life time.Duration) error {
	return s.exec(ctx, string(tokenHash),
		`INSERT INTO mainstay_tokens (token_hash, expires_at) VALUES ($1, `+s.db.dialect().now+` + $2)`,
		tokenHash, life.Milliseconds())
}

// HasToken implements [Leases].
func (s *Store) HasToken(ctx context.Context, tokenHash []byte) (bool, error) {
	n, err := s.count(ctx, `SELECT 1 FROM mainstay_tokens WHERE token_hash = $1 AND expires_at > `+s.db.dialect().now, tokenHash)
	return n > 0, err
}
