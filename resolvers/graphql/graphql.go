// Package graphql fills @graphql fields from another GraphQL service.
//
// What the client selected becomes the service's selection (selection.go), less
// the fields that the gateway fills itself and plus what those read of their
// parents (needs.go). One request asks for it once for each parent (request.go),
// and the reply is read in place, with its errors at their paths (reply.go, value.go).
// Each event of a subscription is read as such a reply (subscription.go).
package graphql

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

// Resolver fills one @graphql field.
type Resolver struct {
	schema  *schema.Schema
	field   *schema.Field
	source  *schema.GraphQL
	service *upstream.Client
	types   argumentTypes
	// usesSSE is set while the service has last taken a subscription over SSE, and not over a WebSocket.
	usesSSE atomic.Bool
}

// New returns the resolver of a field whose source is a [*schema.GraphQL].
func New(s *schema.Schema, field *schema.Field, service *upstream.Service) *Resolver {
	source, _ := field.Source.(*schema.GraphQL)
	return &Resolver{schema: s, field: field, source: source, service: service.Client(source.Args), types: argumentTypes{asking: make(chan struct{}, 1)}}
}

// Traits implements [resolvers.Resolver].
func (r *Resolver) Traits() resolvers.Traits {
	ignoresParent := r.source.Args.Uses()&(expr.Dot|expr.Parent) == 0
	return resolvers.Traits{
		ManyParents: !ignoresParent, IgnoresParent: ignoresParent, SnakeCase: r.snakeCase(), Identifier: r.service.Identifier,
	}
}

func (r *Resolver) snakeCase() bool { return r.service.Settings.Keys == "snake_case" }

// selection is what the service is asked of the field's value. It never changes.
type selection struct {
	// root is nil, and text "", when the value is a scalar.
	root *set
	text string
	// variables are the arguments of the fields in it.
	variables []*variable
	// keys holds the service's key of each field that is not under its own name.
	keys map[clientField]string
	// opaque is set when the reply cannot be read as plain JSON: see [object].
	opaque bool
	// stored is set when the reply may be kept and read through another selection.
	stored bool
	// guards lists the @auth rules that it passed on the way.
	guards []*schema.Auth
	// fields takes the place of root for a fetch of several fields of Query.
	fields []rootField
}

// variant tells apart the selections that one field of a plan may lead to.
type variant struct {
	resolver *Resolver
	stored   bool
	// denied has a byte for each guard of the full selection, or is "" when the caller passes them all.
	denied string
}

// buildFunc makes a selection, with the fields whose @auth passes. planned is nil when nothing is known of what the client wants.
type buildFunc func(v variant, planned *resolvers.Selection, passes func(*schema.Auth) bool) (*selection, error)

// selection returns the selection for one of an input's parents, from its plan when that has it.
func (r *Resolver) selection(in *resolvers.Input, parent int, build buildFunc) (*selection, error) {
	v := variant{resolver: r, stored: r.field.IsWrite() && (in.Caller.IdempotencyKey != "" || r.field.Idempotent != nil)}
	if in.Info == nil || r.field.Async != nil {
		v.stored = true
		return build(v, nil, in.Caller.Passes)
	}
	planned := in.Info.Selection(in.ParentIndexes[parent])
	full, err := derive(planned, build, v, func(*schema.Auth) bool { return true })
	if err != nil || !slices.ContainsFunc(full.guards, func(auth *schema.Auth) bool { return !in.Caller.Passes(auth) }) {
		return full, err
	}
	// What the caller may not see is not asked for.
	var denied strings.Builder
	for _, auth := range full.guards {
		if in.Caller.Passes(auth) {
			denied.WriteByte('+')
		} else {
			denied.WriteByte('-')
		}
	}
	v.denied = denied.String()
	return derive(planned, build, v, in.Caller.Passes)
}

func derive(planned *resolvers.Selection, build buildFunc, v variant, passes func(*schema.Auth) bool) (*selection, error) {
	derived := &planned.Derived
	known, _ := derived.Load(v)
	if s, ok := known.(*selection); ok {
		return s, nil
	}
	s, err := build(v, planned, passes)
	if err == nil {
		derived.Store(v, s)
	}
	return s, err
}

// valueType returns the type of what the service returns, which for an @async
// mutation is that of the `result` in its status. It is nil when there is none.
func (r *Resolver) valueType() *ast.Definition {
	def := r.schema.AST.Types[r.field.Def.Type.Name()]
	if r.field.Async == nil {
		return def
	}
	if result := def.Fields.ForName("result"); result != nil {
		return r.schema.AST.Types[result.Type.Name()]
	}
	return nil
}
