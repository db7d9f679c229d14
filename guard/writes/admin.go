package writes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// The errors of [Operations.Settle] and [Operations.CheckResult].
var (
	ErrNotFound   = store.ErrNotFound
	ErrNotUnknown = errors.New("only an UNKNOWN operation can be settled")
	ErrWrongShape = errors.New("clients could not read that result")
)

const defaultLimit, maxLimit = 50, 10_000

// Filter selects operations. What is left out selects all.
type Filter struct {
	Status schema.Status
	// Field is a mutation field's name.
	Field string
	// Key finds the operation of Field that holds a key or a token. A verified caller's own key needs its
	// Subject too, and its Issuer unless that is the main one.
	Key, Issuer, Subject string
	// IDs, unless it is nil, holds the only operations that are wanted.
	IDs []string
	// Before is the id of the last operation on the page before.
	Before string
	// Limit defaults to 50.
	Limit int
}

// Summary is what an operator sees of an operation: neither its arguments nor its result.
type Summary struct {
	ID        string        `json:"id"`
	Field     string        `json:"field"`
	Service   string        `json:"service"`
	Status    schema.Status `json:"status"`
	RequestID string        `json:"requestId"`
	Attempts  int           `json:"attempts"`
	// Code is that of the error, or for an UNKNOWN operation of its cause.
	Code    resolvers.Code `json:"code,omitempty"`
	Created time.Time      `json:"created"`
	Updated time.Time      `json:"updated"`
}

// List returns operations, the newest first.
func (o *Operations) List(ctx context.Context, filter Filter) ([]Summary, error) {
	if err := o.expireOverdue(ctx); err != nil {
		return nil, err
	}
	var keys [][]byte
	if filter.Key != "" {
		keys = [][]byte{
			keyHash(businessKey, filter.Field, "", filter.Key),
			keyHash(tokenKey, filter.Field, "", filter.Key),
			keyHash(clientKey, filter.Field, resolvers.Qualify(filter.Issuer, filter.Subject), filter.Key),
		}
		if written, err := value.Parse([]byte(filter.Key)); err == nil {
			keys = append(keys, keyHash(businessKey, filter.Field, "", keyText(normalize(written))))
		}
	}
	found, err := o.store.List(ctx, store.Filter{
		Status: filter.Status, Field: filter.Field, KeyHashes: keys, IDs: filter.IDs, Before: filter.Before,
		Limit: min(cmp.Or(max(filter.Limit, 0), defaultLimit), maxLimit),
	})
	summaries := make([]Summary, len(found))
	for i, op := range found {
		summaries[i] = summarize(op)
	}
	return summaries, err
}

func summarize(op *store.Operation) Summary {
	summary := Summary{
		ID: op.ID, Field: op.Field, Service: op.Service, Status: op.Status, RequestID: op.RequestID,
		Attempts: op.Attempts, Created: op.Created, Updated: op.Updated,
	}
	if failure := failureOf(op); failure != nil {
		summary.Code = failure.Code
		if cause := failure.Extensions.Get("cause"); op.Status == schema.Unknown && cause.Exists() {
			summary.Code = resolvers.Code(cause.Text())
		}
	}
	return summary
}

// Counts returns the number of QUEUED, RUNNING and UNKNOWN operations.
func (o *Operations) Counts(ctx context.Context) (map[schema.Status]int, error) {
	counts := map[schema.Status]int{}
	for _, status := range []schema.Status{schema.Queued, schema.Running, schema.Unknown} {
		n, err := o.store.Count(ctx, status)
		if err != nil {
			return nil, err
		}
		counts[status] = n
	}
	return counts, nil
}

// CheckResult returns [ErrWrongShape], with the shape that is wanted, if result does not fit an operation's field.
func (o *Operations) CheckResult(ctx context.Context, cfg *config.Config, s *schema.Schema, id string, result value.Value) error {
	op, err := o.store.Get(ctx, id)
	if err != nil {
		return err
	}
	if err := ShapeOf(cfg, s, op.Field).Check(result); err != nil {
		return fmt.Errorf("%w: %w", ErrWrongShape, err)
	}
	return nil
}

// Settle records what an operator found out about an UNKNOWN operation. DONE keeps its
// key and replays result, which may be left out; FAILED frees the key.
func (o *Operations) Settle(ctx context.Context, id string, status schema.Status, result value.Value) error {
	var change transition
	switch {
	case status == schema.Done && result.Exists():
		change = done(result)
	case status == schema.Done:
		change = finish(schema.Done, nil, resultUnavailable(nil))
	case status == schema.Failed && result.IsNull():
		change = failed(resolvers.Errorf(resolvers.UpstreamError, "The write did not happen."))
	default:
		return errors.New("an operation is settled as DONE, with or without a result, or as FAILED without one")
	}
	op, err := o.store.Get(ctx, id)
	if err != nil {
		return err
	}
	var found schema.Status
	if _, err := o.change(ctx, op, func(op *store.Operation) bool {
		found, op.Sender = asOfNow(op).Status, store.Operator
		return found == schema.Unknown && change(op)
	}); err != nil {
		return err
	}
	if found != schema.Unknown {
		return fmt.Errorf("%w, and this one is %s", ErrNotUnknown, found)
	}
	o.log.Info("an operator settled a write", "operation", id, "field", op.Field, "status", status)
	return nil
}
