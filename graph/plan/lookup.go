package plan

import (
	"sync"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// Lookups plans the fields that fetch the items of a subgraph's _entities, each when it is first needed.
type Lookups struct {
	plan     *Plan
	entities *Field
	group    *group
	planned  sync.Map // *schema.Field → *Field
}

// For returns a lookup as the field of an item. It selects what _entities does, and is as core as that is.
func (l *Lookups) For(def *schema.Field) *Field {
	known, ok := l.planned.Load(def)
	if !ok {
		l.plan.mu.Lock()
		defer l.plan.mu.Unlock()
		if known, ok = l.planned.Load(def); !ok {
			known = l.newField(def)
			l.planned.Store(def, known)
		}
	}
	f, _ := known.(*Field)
	return f
}

func (l *Lookups) newField(def *schema.Field) *Field {
	p, list := l.plan, l.entities
	f := &Field{
		Selection: resolvers.Selection{Def: def, Key: list.Key, Nodes: list.Nodes},
		Name:      def.Def.Name, Core: list.Core, Auth: def.Auth, Parts: list.Parts,
		IsLookup: true, Args: value.NewObject(), ID: p.ids, Slot: Untracked,
	}
	p.ids++
	p.size.Add(1)
	p.bind(f, ancestry{})
	if def.Root == ast.Query { // each item has arguments of its own, and so a request of its own
		f.Traits.ManyParents, f.Traits.IgnoresParent, f.Traits.ParentMembers = false, false, nil
	}
	p.planType(f, l.group, p.below(f, ancestry{}))
	if f.Type.NonNull { // an item's failure costs no other
		f.Type.NonNull, f.Type.OnFailure = false, Null
	}
	return f
}
