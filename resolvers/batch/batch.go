// Package batch is @batch for every source: it reads the rows of a reply, page
// by page, and joins them to the keys that were asked for.
package batch

import (
	"context"
	"errors"
	"fmt"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// maxPages is how many pages `next` may lead to for one batch.
const maxPages = 100

// New wraps the resolver of a field with @batch. Its replies hold one item for
// each of [resolvers.Input.Keys]: the key's row or null, or for a list field all its rows.
func New(field *schema.Field, rows resolvers.Resolver) resolvers.Resolver {
	expressions := []*expr.Expr{field.Batch.Match, field.Batch.Next, field.Expressions().Select}
	return &resolver{
		field: field, rows: rows, keyPrefix: fmt.Sprintf("%s:%s%q", field.Coordinate, field.Def.Type, expressions),
		reads: expr.DependenciesOf(expr.Args|expr.Claims|expr.Headers, expressions...),
	}
}

type resolver struct {
	field *schema.Field
	rows  resolvers.Resolver
	// keyPrefix holds the text of the expressions that turn a reply into items, and reads is what they read.
	keyPrefix string
	reads     expr.Dependencies
}

func (r *resolver) Traits() resolvers.Traits {
	traits := r.rows.Traits()
	traits.ManyParents = false
	return traits
}

func (r *resolver) Prepare(in resolvers.Input) (resolvers.Request, error) {
	first, err := r.rows.Prepare(in)
	if first == nil || err != nil {
		return nil, err
	}
	return &request{Request: first, resolver: r, in: in}, nil
}

type request struct {
	resolvers.Request
	resolver *resolver
	in       resolvers.Input
}

// Key adds what decides the items, which the rows' request knows nothing of. Other
// arguments stay out of it, so that calls whose keys are arguments can be merged.
func (r *request) Key() string {
	key := r.Request.Key()
	if key == "" {
		return ""
	}
	text := value.NewList(r.in.Keys).AppendJSON([]byte(r.resolver.keyPrefix))
	if reads := r.resolver.reads; reads != nil {
		env := r.in.Env(value.Value{}, expr.Headers)
		text = reads.AppendKey(text, &env)
	}
	return string(append(text, key...))
}

func (r *request) Send(ctx context.Context) (*resolvers.Reply, error) {
	spec, join := r.resolver.field.Batch, newJoin(r.resolver.field, r.in.Keys)
	env := r.in.Env(r.in.Parents[0], spec.Match.Uses()|spec.Next.Uses())
	page, control := r.Request, resolvers.CacheControl(0)
	for range maxPages {
		reply, err := page.Send(ctx)
		if err != nil {
			return nil, err
		}
		env.Response, control = reply.Response, control|reply.CacheControl
		rows := page.Read(reply)
		if err := join.add(rows, env); err != nil {
			return nil, resolvers.BadData(err)
		}
		var next value.Value
		if spec.Next != nil {
			if next, err = spec.Next.Eval(reply.Body, env); err != nil {
				return nil, resolvers.BadData(fmt.Errorf("next: %w", err))
			}
		}
		if !next.Truthy() || next.Text() == "" {
			var cutShort error
			if spec.Next == nil && join.mayLackRows() {
				cutShort = r.unreadPages(reply, rows)
			}
			joined := &resolvers.Reply{
				Items: join.items(cutShort), Document: reply.Document,
				Status: reply.Status, NullCause: reply.NullCause, Partial: reply.Partial, CacheControl: control,
			}
			if joined.NullCause == nil && rows.IsNull() && join.seen == 0 {
				joined.NullCause = &resolvers.Error{Code: resolvers.NotFound} // Null in place of a list may be any one key's doing.
			}
			return joined, nil
		}
		follower, ok := page.(resolvers.Follower)
		if !ok {
			return nil, resolvers.BadData(errors.New("the reply has a next page, which this source cannot follow"))
		}
		if page, err = follower.Follow(next.Text()); err != nil {
			return nil, resolvers.BadData(err)
		}
	}
	return nil, resolvers.BadData(fmt.Errorf("the batch has more than %d pages", maxPages))
}

// Export and Import implement [resolvers.Portable]. An item is a row or a list of rows, which the rows' request knows how to read.
func (r *request) Export(item value.Value) value.Value {
	if rows, ok := r.Request.(resolvers.Portable); ok {
		return rows.Export(item)
	}
	return item
}

func (r *request) Import(exported value.Value) value.Value {
	if rows, ok := r.Request.(resolvers.Portable); ok {
		return rows.Import(exported)
	}
	return exported
}

// unreadPages returns an error if the reply says that it has further pages.
func (r *request) unreadPages(reply *resolvers.Reply, rows value.Value) error {
	sign := "Link header"
	if !reply.HasNextLink {
		if sign = saysThereIsMore(reply.Body, rows, r.resolver.field.Expressions().Select); sign == "" {
			return nil
		}
	}
	return resolvers.BadData(fmt.Errorf("the reply's %s says that it has further pages, so rows may be missing; "+
		"give @batch a `next`, or a `max` that fits in one page", sign))
}
