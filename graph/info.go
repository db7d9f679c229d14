package graph

import (
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// A step is the [resolvers.ResolveInfo] of its calls. These methods run on the calls'
// goroutines, so they read only what no longer changes.

func (s *step) Selection(parent int) *resolvers.Selection { return &s.nodes[parent].field.Selection }
func (s *step) Variables() value.Value                    { return s.tree.op.variables }
func (s *step) Locals() *sync.Map                         { return s.locals }

func (s *step) OperationContext() *graphql.OperationContext { return s.tree.op.context(s.tree.caller) }

func (s *step) FieldContext(parent int) *graphql.FieldContext {
	fc := s.fieldContext(s.nodes[parent])
	fc.IsMethod, fc.IsResolver = true, true
	return fc
}

func (s *step) fieldContext(n *node) *graphql.FieldContext {
	fc := &graphql.FieldContext{}
	if n.field == nil {
		fc.Object = n.object.Def.Def.Name
		return fc
	}
	fc.Parent = s.fieldContext(n.parent)
	fc.Parent.Result = goValue(n.parent.value)
	if n.index >= 0 {
		if fc.Index = new(int(n.index)); !n.field.IsLookup {
			return fc
		}
	}
	f := n.field
	fc.Object, fc.Field.Field = f.Def.Parent.Def.Name, f.Nodes[0]
	for _, node := range f.Nodes {
		fc.Field.Selections = append(fc.Field.Selections, node.SelectionSet...)
	}
	if len(f.Def.Def.Arguments) > 0 && !f.IsLookup {
		fc.Args, _ = plan.Arguments(s.tree.op.engine.opts.Schema.AST, f, s.Variables()).Any().(map[string]any)
	}
	return fc
}

// goValue returns what a Go resolver returned, and nil for any other value.
func goValue(v value.Value) any {
	if native, ok := v.Native().(interface{ GoValue() any }); ok {
		return native.GoValue()
	}
	return nil
}

func (s *step) Deliver(parent int, v value.Value) {
	// A failure that may have a stale value waits for its call, which can find that.
	// A write waits too, since it is not done until it is recorded.
	if def := s.field.Def; !def.IsWrite() && (v.Kind() != value.Failed || !keepsStale(def)) {
		s.memory.inbox.post(completion{node: s.nodes[parent], value: v})
	}
}

func (s *step) Report(err *gqlerror.Error) {
	encoded := value.Marshal(err)
	if encoded.Kind() == value.Failed {
		encoded = value.Marshal(&gqlerror.Error{Message: err.Message, Path: err.Path})
	}
	s.memory.inbox.report(encoded)
}

func (s *step) Extend(key string, v value.Value) { s.memory.inbox.extend(key, v) }
