package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mainstay/mainstay/internal/schema"
)

// Claim saves op unless another operation holds its key, and returns the one that
// holds it: op itself, or the other. The key's unique indexes decide.
func (s *Store) Claim(ctx context.Context, op *Operation) (*Operation, error) {
	return s.claim(ctx, op, func(c *change) (bool, error) { return s.apply(ctx, c) })
}

func (s *Store) claim(ctx context.Context, op *Operation, insert func(*change) (bool, error)) (*Operation, error) {
	for {
		inserted, err := insert(op.insertion())
		if err != nil {
			return nil, err
		}
		if inserted {
			return op, nil
		}
		// Finding none means that the holder has failed since, and freed the key.
		if holder, err := s.ByKey(ctx, op.KeyHash, op.NormalKeyHash); !errors.Is(err, ErrNotFound) {
			return holder, err
		}
	}
}

// Change saves what edit makes of a copy of op, and returns the operation as it then
// stands. If op was out of date, edit runs again on the current one. An edit that
// returns false saves nothing.
func (s *Store) Change(ctx context.Context, op *Operation, edit func(*Operation) bool) (*Operation, error) {
	for {
		next := *op
		if !edit(&next) {
			return op, nil
		}
		next.Version, next.Updated = op.Version+1, time.Now()
		update := &change{query: updateOperation, args: next.changing(), row: op.row()}
		if op.Async {
			update.announce = op.ID
		}
		saved, err := s.apply(ctx, update)
		if err != nil {
			return nil, err
		}
		if saved {
			s.watches.publish(&next)
			return &next, nil
		}
		if op, err = s.Get(ctx, op.ID); err != nil {
			return nil, err
		}
	}
}

// Get returns the operation with the given id, which may be any text, or [ErrNotFound].
func (s *Store) Get(ctx context.Context, id string) (*Operation, error) {
	if !isID(id) {
		return nil, ErrNotFound
	}
	return first(s.operations(ctx, `WHERE id = $1`, id))
}

// ByKey returns an operation whose KeyHash or NormalKeyHash is among hashes, or [ErrNotFound].
func (s *Store) ByKey(ctx context.Context, hashes ...[]byte) (*Operation, error) {
	var args []any
	condition := holdsKey(bindList(&args, hashes))
	return first(s.operations(ctx, `WHERE `+condition, args...))
}

// ByWrittenKey is [Store.ByKey] among the operations that have no NormalKeyHash.
func (s *Store) ByWrittenKey(ctx context.Context, hashes ...[]byte) (*Operation, error) {
	if len(hashes) == 0 {
		return nil, ErrNotFound
	}
	var args []any
	list := bindList(&args, hashes)
	return first(s.operations(ctx, `WHERE key_hash IN `+list+` AND normal_key_hash IS NULL`, args...))
}

func holdsKey(list string) string {
	return `(key_hash IN ` + list + ` OR normal_key_hash IN ` + list + ` AND key_hash IS NOT NULL)`
}

// bindList appends values to a query's arguments, and returns their placeholders, as in "($2, $3)".
func bindList[T string | []byte](args *[]any, values []T) string {
	placeholders := make([]string, len(values))
	for i, v := range values {
		*args = append(*args, v)
		placeholders[i] = fmt.Sprint("$", len(*args))
	}
	return "(" + strings.Join(placeholders, ", ") + ")"
}

// ByReference returns the newest operation with the given [Operation.ReferenceHash], or [ErrNotFound].
func (s *Store) ByReference(ctx context.Context, referenceHash []byte) (*Operation, error) {
	return first(s.operations(ctx, `WHERE reference_hash = $1 ORDER BY created_at DESC LIMIT 1`, referenceHash))
}

// Overdue returns some of the QUEUED and RUNNING operations that are past their [Operation.Due].
func (s *Store) Overdue(ctx context.Context, limit int) ([]*Operation, error) {
	return s.operations(ctx, `WHERE status IN ('QUEUED', 'RUNNING') AND due_at <= $1 LIMIT $2`, millis(time.Now()), limit)
}

// Unpolled returns some of a field's operations that are past their [Operation.PollBy].
func (s *Store) Unpolled(ctx context.Context, field string, limit int) ([]*Operation, error) {
	return s.operations(ctx, `WHERE poll_by > 0 AND poll_by <= $1 AND field = $2 LIMIT $3`, millis(time.Now()), field, limit)
}

// Settled returns the operations that an operator has settled since some time.
func (s *Store) Settled(ctx context.Context, since time.Time) ([]*Operation, error) {
	return s.operations(ctx, `WHERE sender = '`+Operator+`' AND updated_at >= $1`, millis(since))
}

// Filter selects operations. A field that is left out, apart from Limit, selects all.
type Filter struct {
	Status    schema.Status
	Field     string
	KeyHashes [][]byte
	IDs       []string
	// Before is the id of the last operation on the page before.
	Before string
	Limit  int
}

// List returns operations, the newest first.
func (s *Store) List(ctx context.Context, filter Filter) ([]*Operation, error) {
	conditions, args := []string{"true"}, []any{filter.Limit}
	where := func(wanted bool, comparison string, arg any) {
		if wanted {
			args = append(args, arg)
			conditions = append(conditions, fmt.Sprintf("%s $%d", comparison, len(args)))
		}
	}
	where(filter.Status != "", "status =", string(filter.Status))
	where(filter.Field != "", "field =", filter.Field)
	where(filter.Before != "", "id <", filter.Before)
	if filter.KeyHashes != nil {
		conditions = append(conditions, holdsKey(bindList(&args, filter.KeyHashes)))
	}
	if filter.IDs != nil {
		ids := slices.DeleteFunc(slices.Clone(filter.IDs), func(id string) bool { return !isID(id) })
		if len(ids) == 0 {
			return nil, nil
		}
		conditions = append(conditions, "id IN "+bindList(&args, ids))
	}
	return s.operations(ctx, `WHERE `+strings.Join(conditions, " AND ")+` ORDER BY id DESC LIMIT $1`, args...)
}

// Count returns the number of operations with a status.
func (s *Store) Count(ctx context.Context, status schema.Status) (int, error) {
	return s.count(ctx, `SELECT count(*) FROM mainstay_operations WHERE status = $1`, string(status))
}

// Backlog returns the number of operations that are QUEUED for a service.
func (s *Store) Backlog(ctx context.Context, service string) (int, error) {
	return s.count(ctx, `SELECT count(*) FROM mainstay_operations WHERE status = 'QUEUED' AND service = $1`, service)
}

// QueuedFor returns the services for which a field has QUEUED operations.
func (s *Store) QueuedFor(ctx context.Context, field string) (services []string, err error) {
	err = s.query(ctx, func(rows *sql.Rows) error {
		services = append(services, "")
		return rows.Scan(&services[len(services)-1])
	}, `SELECT DISTINCT service FROM mainstay_operations WHERE status = 'QUEUED' AND field = $1`, field)
	return services, err
}

func (s *Store) operations(ctx context.Context, clauses string, args ...any) (found []*Operation, err error) {
	err = s.query(ctx, func(rows *sql.Rows) error {
		op, err := scanOperation(rows)
		found = append(found, op)
		return err
	}, `SELECT `+columns+` FROM mainstay_operations `+clauses, args...)
	if err != nil {
		return nil, err
	}
	return found, nil
}

func first(found []*Operation, err error) (*Operation, error) {
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, ErrNotFound
	}
	return found[0], nil
}
