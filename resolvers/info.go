package resolvers

import (
	"iter"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/supergraph"
	"github.com/mainstay/mainstay/internal/value"
)

// ResolveInfo describes a field in a running operation, for sources that need more than
// parents and arguments. Its methods are safe for concurrent use. Where one
// takes a parent, that is one of [Input.ParentIndexes].
type ResolveInfo interface {
	// Selection returns what is selected of one parent's field. That is the same for
	// all of them, unless the source has [schema.Capabilities.MergesFields].
	Selection(parent int) *Selection
	// Variables returns the operation's coerced variables.
	Variables() value.Value
	// Locals is storage that lasts for one query, one mutation field or one subscription event.
	Locals() *sync.Map

	// OperationContext and FieldContext describe the operation and one parent's field in gqlgen's terms.
	OperationContext() *graphql.OperationContext
	FieldContext(parent int) *graphql.FieldContext

	// Deliver hands over one parent's value before the call returns, so that it
	// does not wait for slow siblings. The first value for a parent stands.
	Deliver(parent int, v value.Value)
	// Report adds an error to the response as it is, and Extend a member to its extensions.
	Report(err *gqlerror.Error)
	Extend(key string, v value.Value)
}

// Selection is one field of a plan: fragments are merged, and @skip and @include applied.
// So whatever is derived from a Selection holds for all the plan's requests. It never changes.
type Selection struct {
	Def *schema.Field
	// Key is the response key.
	Key string
	// Nodes are the client's fields that merged into this one. All have the same arguments.
	Nodes []*ast.Field
	// Subfields is nil when the field's value is a scalar or an enum.
	Subfields SelectionSet
	// Hidden is set when the gateway selects the field for itself, as a key. Its arguments are then constants.
	Hidden bool
	// For a field that a subgraph is asked for: its key in the reply, and the subgraph's type of its value, unless that is a leaf.
	ReplyKey     string
	SubgraphType *supergraph.Type
	// Derived keeps what a source has worked out from the selection.
	Derived sync.Map
}

// SelectionSet is what is selected on the value of a field.
type SelectionSet interface {
	// Objects yields each object type that the value may have, with the fields selected on it.
	Objects() iter.Seq2[*schema.Object, []*Selection]
}
