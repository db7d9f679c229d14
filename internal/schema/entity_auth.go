package schema

import (
	"fmt"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/subgraph"
)

// checkEntityAuth refuses an entity that _entities would give to a caller whom @auth keeps from it
// everywhere else. A key is exempt if clients can call its @lookup anyway, or that has its own @auth.
func (l *loader) checkEntityAuth(entities []*entity) {
	entries := l.entryPoints(entities)
	reachedWith := map[string]map[*ast.Definition]bool{}
	for _, e := range entities {
		i := slices.IndexFunc(e.keys, func(key *entityKey) bool { return key.arguments == nil || l.isHiddenAndOpen(key.lookup) })
		isKeptFrom := func(caller *Auth) bool {
			id := fmt.Sprint(caller)
			if reachedWith[id] == nil {
				reachedWith[id] = l.reachable(entries, caller.satisfies, l.isVisible)
			}
			return !reachedWith[id][e.def]
		}
		if i >= 0 && slices.ContainsFunc(l.authOfData(e, e.keys[i]), isKeptFrom) {
			l.fail(e.keys[i].at, "Put that @auth on the type too, or on a @lookup. If its key is enough to read it, add @publicEntity.",
				"every field that leads to %s has @auth, which a caller could get around through _entities", e.def.Name)
		}
	}
	l.checkSuppliedObjects(entities, entries)
}

// isVisible reports whether clients can select a field that the user wrote.
func (l *loader) isVisible(f *Field) bool {
	return !f.Def.Position.Src.BuiltIn && !l.hidden[f.Def.Position]
}

func anyAuth(*Auth) bool { return true }

// isHiddenAndOpen reports whether a field has the gateway's @inaccessible, and no @auth of its own.
func (l *loader) isHiddenAndOpen(f *Field) bool {
	return l.hidden[f.Def.Position] && l.onField[f.Def]["auth"] == nil
}

// entryPoints returns the types that a caller is meant to start from: the roots, the entities
// with @publicEntity, and those that are beneath no root and no @auth, since only routers ask for them.
func (l *loader) entryPoints(entities []*entity) []*ast.Definition {
	entries := slices.DeleteFunc([]*ast.Definition{l.index.Query, l.index.Mutation, l.index.Subscription}, func(root *ast.Definition) bool { return root == nil })
	tops := slices.Clone(entries)
	for _, object := range l.objects {
		for _, f := range object.Fields {
			if (f.Auth != nil || object.Auth != nil) && object.Def.Name != subgraph.EntityUnion && !l.isHiddenAndOpen(f) {
				tops = append(tops, l.typeOf(f.Def.Type))
			}
		}
	}
	beneath := l.reachable(tops, anyAuth, l.isVisible)
	for _, e := range entities {
		if !beneath[e.def] || l.onType[e.def]["publicEntity"] != nil {
			entries = append(entries, e.def)
		}
	}
	return entries
}

// authOfData returns what _entities asks of a caller for each field of an entity that tells more than its representation.
func (l *loader) authOfData(e *entity, key *entityKey) (all []*Auth) {
	object := l.objects[e.def.Name]
	if object == nil && key.lookup != nil { // an interface's resolver may give any implementation
		return []*Auth{l.typeAuth(e.def)}
	} else if object == nil {
		return nil
	}
	for name, f := range object.Fields {
		inEveryKey := !slices.ContainsFunc(e.keys, func(key *entityKey) bool { return key.Field(name) == nil })
		if isGiven := inEveryKey && l.typeOf(f.Def.Type).IsLeafType() || l.linked.IsExternal(e.def, f.Def); !isGiven {
			all = append(all, object.Auth.join(f.Auth))
		}
	}
	return all
}

// reachable returns the types that a caller can get to from some others, by the fields that are routes and whose @auth passes.
func (l *loader) reachable(from []*ast.Definition, passes func(*Auth) bool, isRoute func(*Field) bool) map[*ast.Definition]bool {
	reached := map[*ast.Definition]bool{}
	var visit func(def *ast.Definition)
	visit = func(def *ast.Definition) {
		if reached[def] || !passes(l.typeAuth(def)) {
			return
		}
		if reached[def] = true; def.IsAbstractType() {
			for _, member := range l.index.GetPossibleTypes(def) {
				visit(member)
			}
		} else if object := l.objects[def.Name]; object != nil {
			for _, f := range object.Fields {
				if isRoute(f) && passes(f.Auth) {
					visit(l.typeOf(f.Def.Type))
				}
			}
		}
	}
	for _, def := range from {
		visit(def)
	}
	return reached
}

// satisfies reports whether every caller who meets a meets another @auth too. Either may be nil.
func (a *Auth) satisfies(other *Auth) bool {
	return other == nil || a != nil && !slices.ContainsFunc(other.Scopes, func(scope string) bool { return !slices.Contains(a.Scopes, scope) })
}
