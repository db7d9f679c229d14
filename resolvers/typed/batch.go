package typed

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/99designs/gqlgen/graphql"
)

// batchResults is what a batch resolver returned, by item.
type batchResults struct {
	once   sync.Once
	values []any
	errs   []error
	// err fails every item.
	err error
}

// fromBatch returns the invocation's share of the batch, which the first to ask resolves for all.
func (in *invocation) fromBatch(ctx context.Context) (any, error) {
	b := &in.batch
	b.once.Do(func() { b.err = in.resolveBatch(ctx) })
	if b.err != nil {
		return nil, b.err
	}
	return b.values[in.item], b.errs[in.item]
}

func (in *invocation) resolveBatch(ctx context.Context) (err error) {
	defer in.recoverInto(&err)
	n := len(in.invocations)
	objs, items := make([]any, 0, n), make([]int, 0, n)
	for i := range in.invocations {
		// A parent that cannot be decoded fails alone.
		if obj, err := in.invocations[i].object(); err == nil {
			objs, items = append(objs, obj), append(items, i)
		}
	}
	values, err := in.field.batch(ctx, objs, in.args)
	errs := make([]error, len(objs))
	if each, ok := errors.AsType[graphql.BatchErrors](err); ok {
		errs = each.Errors()
	} else if err != nil {
		return err
	}
	if len(values) != len(objs) || len(errs) != len(objs) {
		return badData(fmt.Errorf("the batch resolver returned %d results and %d errors for %d parents", len(values), len(errs), len(objs)))
	}
	in.batch.values, in.batch.errs = make([]any, n), make([]error, n)
	for at, i := range items {
		in.batch.values[i], in.batch.errs[i] = values[at], errs[at]
	}
	return nil
}
