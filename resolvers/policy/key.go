package policy

import (
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

// cacheKey names one answer. The zero key names none, and is never shared. It holds secrets.
type cacheKey struct {
	field   string
	edition int
	// request and credentials are those of the outgoing request, without the keys of a batch.
	request, credentials string
	// item is one key of a batch, and picking says how its rows are picked from a reply.
	item, picking string
}

func (k cacheKey) isZero() bool { return k.request == "" }

// keyer returns the function that gives the key of each item of a call.
func (g *Guard) keyer(call *resolvers.Call) func(item int) cacheKey {
	switch {
	case call.Input.Keys != nil:
		base := g.keyOf(call.WithoutKeys())
		base.picking = picking(call.Field)
		return func(item int) cacheKey {
			key := base
			key.item = call.Input.Keys[item].Text()
			return key
		}
	case call.Len() > 1:
		return func(item int) cacheKey { return g.keyOf(call.Subset([]int{item})) }
	}
	return func(int) cacheKey { return g.keyOf(call, nil) }
}

// picking changes when a reload would pick other items from the same reply.
func picking(field *schema.Field) string {
	var rows *expr.Expr
	switch source := field.Source.(type) {
	case *schema.HTTP:
		rows = source.Select
	case *schema.GRPC:
		rows = source.Select
	}
	text := field.Def.Type.String()
	for _, e := range []*expr.Expr{field.Batch.Match, rows} {
		if e != nil {
			text += "\x00" + e.String()
		}
	}
	return text
}

// keyOf returns the key of a call, or none for one that could not be prepared.
func (g *Guard) keyOf(call *resolvers.Call, err error) cacheKey {
	if err != nil {
		return cacheKey{}
	}
	return cacheKey{
		field:       call.Field.Coordinate,
		edition:     g.serviceOf(call.Field).edition,
		request:     call.Request.Key(),
		credentials: call.Request.Credentials(),
	}
}
