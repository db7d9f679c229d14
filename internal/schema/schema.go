// Package schema loads a user's schema, checks it, and holds what its directives say.
// A loaded [Schema] never changes.
package schema

import (
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
)

// Schema is a checked schema.
type Schema struct {
	// AST is the schema as clients see it: without the gateway's directives and
	// their types, and with @defer and @stream.
	AST *ast.Schema
	// Objects holds the user's object types by name. Introspection types are not among them.
	Objects map[string]*Object
	// Full has every type, the @inaccessible ones too, and knows which implement which.
	Full *ast.Schema
	// Federation is nil unless the settings name a supergraph.
	Federation *Federation
	// AuthLookup is nil unless the settings have one.
	AuthLookup *AuthLookup
	// published is the SDL of a subgraph, and "" for any other schema.
	published string
}

// Object is an object type.
type Object struct {
	Def    *ast.Definition
	Fields map[string]*Field
	// Auth joins the @auth of the type, its interfaces and its unions. It is nil when there is none.
	Auth *Auth
	// Inaccessible is set when clients must not see a value of the type.
	Inaccessible bool
}

// Field is a field of an object type.
type Field struct {
	Def    *ast.FieldDefinition
	Parent *Object
	// Coordinate is "Type.field".
	Coordinate string
	// Root is the operation whose root type holds the field, or "".
	Root ast.Operation

	// Source says which call fills the field. When it is nil the field costs no
	// call: Value computes it, or else it reads its own name from its parent.
	Source Source
	Value  *expr.Expr
	// SnakeName is the snake_case key that a field with neither Source nor Value
	// reads when the value came from a service with `keys: snake_case`, or "" when it is the field's name.
	SnakeName string
	// ReadsHeaders is set when the field's value may depend on a client's header that is not forwarded.
	ReadsHeaders bool

	// Service is the configured service that Source calls, or "" when it calls none.
	Service string
	// Federated is set for a field that subgraphs resolve. Which one does is decided for each place
	// in a plan, so its Source is only the first that could. Variants has one copy for each.
	Federated bool
	Variants  []*Field
	// Entities is set for a subgraph's _entities.
	Entities *Entities
	// External is set for a subgraph's field whose value only a router can give: it is @external, and in no key.
	External bool
	// Core is set by @core.
	Core bool
	// Timeout is the field's @timeout, else its service's, else 0. See [Field.TimeoutFor].
	Timeout    time.Duration
	ownTimeout bool
	// Fallback is the @fallback value, keyed by field names. It does not Exist when there is none.
	Fallback value.Value
	// Hedge is the delay of @hedge, or 0.
	Hedge      time.Duration
	Batch      *Batch
	Connection *Connection
	Cache      *Cache
	// Auth joins the @auth of the field, of the interface fields it implements, of
	// a root type that holds it, and of the type it returns. It is nil when there is none.
	Auth *Auth

	Idempotent *Idempotent
	// Lock is the key of @lock.
	Lock  *expr.Expr
	Async *Async
	// Invalidate is the tags of @invalidate.
	Invalidate *expr.Expr
}

// Default timeouts, for a field and a service that set none.
const (
	CoreTimeout    = 10 * time.Second
	NonCoreTimeout = time.Second
)

// TimeoutFor returns the timeout of a call for this field.
func (f *Field) TimeoutFor(core bool) time.Duration {
	switch {
	case f.Timeout > 0:
		return f.Timeout
	case core:
		return CoreTimeout
	}
	return NonCoreTimeout
}

// IsCore reports whether the field is core beneath a parent that is core, or at the root.
func (f *Field) IsCore() bool {
	return f.Core || f.Def.Type.NonNull || f.Root == ast.Mutation || f.Root == ast.Subscription
}

// IsWrite reports whether the field's call changes something.
func (f *Field) IsWrite() bool { return f.Root == ast.Mutation }

// SharesCalls reports whether one call for the field may answer several requests.
func (f *Field) SharesCalls() bool { return f.Cache != nil || f.Batch != nil && f.Batch.Window > 0 }

// Auth is @auth: the caller must be verified and hold every scope.
type Auth struct {
	Scopes []string
	// AnyOf has an entry for each @requiresScopes: some sets of scopes, of which the caller must hold one whole.
	AnyOf [][][]string
}

// Batch is @batch.
type Batch struct {
	// Key gives a parent's key, or a list of keys for a list field. Match gives a row's key.
	Key, Match *expr.Expr
	Max        int
	// Next gives the URL of the reply's next page, or null. It may be nil.
	Next   *expr.Expr
	Window time.Duration
}

// Cache is @cache.
type Cache struct {
	// StaleWhileRevalidate and StaleIfError both count from the end of TTL.
	TTL, StaleWhileRevalidate, StaleIfError time.Duration
	// Tags may be nil.
	Tags *expr.Expr
}

// Lifetime returns how long an answer may be of use.
func (c *Cache) Lifetime() time.Duration { return c.TTL + max(c.StaleWhileRevalidate, c.StaleIfError) }

// Idempotent is @idempotent. With neither Key nor Token the client must send a key.
type Idempotent struct {
	Key   *expr.Expr
	Token bool
}

// Async is @async.
type Async struct {
	Wait, Expires time.Duration
	Queue         bool
	Finish        Finish
	// Done and Failed may be nil.
	Done, Failed *expr.Expr
}

// Finish says what ends an @async operation.
type Finish string

// The ways to finish.
const (
	FinishResponse Finish = "RESPONSE"
	FinishCallback Finish = "CALLBACK"
	FinishWebhook  Finish = "WEBHOOK"
	FinishPoll     Finish = "POLL"
)
