package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
)

// checkSuppliedObjects refuses a field whose object comes from a representation, if @auth guards every other way
// to that object's data. A caller could send `buyer: {id: 42}`, and select what the subgraph fetches for that buyer.
func (l *loader) checkSuppliedObjects(entities []*entity, entries []*ast.Definition) {
	supplied := l.suppliedFields(entities, entries)
	if supplied == nil {
		return
	}
	isRoute := func(f *Field) bool {
		return (l.isVisible(f) || l.onField[f.Def]["lookup"] != nil) && !slices.Contains(supplied, f)
	}
	isStored := func(f *Field) bool { return f.Source == nil && f.Value == nil }
	forSomeone, refused := l.reachable(entries, anyAuth, isRoute), map[*Field]bool{}
	for _, caller := range l.distinctCallers() {
		forCaller := l.reachable(entries, caller.satisfies, isRoute)
		leaks := func(def *ast.Definition) bool {
			object := l.objects[def.Name]
			return object != nil && forSomeone[def] && !forCaller[def] &&
				slices.ContainsFunc(slices.Collect(maps.Values(object.Fields)), func(f *Field) bool { return !isStored(f) && caller.satisfies(f.Auth) })
		}
		for _, f := range supplied {
			if refused[f] || !forCaller[f.Parent.Def] || !caller.satisfies(f.Auth) {
				continue
			}
			within, types := l.reachable([]*ast.Definition{l.typeOf(f.Def.Type)}, caller.satisfies, isStored), l.userTypes()
			if i := slices.IndexFunc(types, func(def *ast.Definition) bool { return within[def] && leaks(def) }); i >= 0 {
				refused[f] = true
				l.fail(f.Def.Position, fmt.Sprintf("Put that @auth on this field too, or on %s.", types[i].Name),
					"%s is read from a representation, so a caller of _entities could get around the @auth of every other field that leads to %s", f.Coordinate, types[i].Name)
			}
		}
	}
}

// suppliedFields returns the fields whose objects a caller of _entities makes up: those that are @external,
// and those in the key of an entity that nothing fetches and that only routers ask for.
func (l *loader) suppliedFields(entities []*entity, entries []*ast.Definition) (supplied []*Field) {
	keysOf := map[*ast.Definition][]*entityKey{}
	for _, e := range entities {
		if slices.Contains(entries, e.def) && l.onType[e.def]["publicEntity"] == nil {
			keysOf[e.def] = e.keys
		}
	}
	for _, object := range l.objects {
		for name, f := range object.Fields {
			inKey := slices.ContainsFunc(keysOf[object.Def], func(key *entityKey) bool { return key.lookup == nil && key.Field(name) != nil })
			if (f.External || inKey) && l.isVisible(f) && !l.typeOf(f.Def.Type).IsLeafType() {
				supplied = append(supplied, f)
			}
		}
	}
	return supplied
}

// distinctCallers returns nil, for the anonymous caller, and each @auth that a field asks for.
func (l *loader) distinctCallers() []*Auth {
	callers := map[string]*Auth{"": nil}
	for _, object := range l.objects {
		for _, f := range object.Fields {
			if caller := object.Auth.join(f.Auth); caller != nil {
				callers[fmt.Sprint(caller)] = caller
			}
		}
	}
	return slices.SortedFunc(maps.Values(callers), func(a, b *Auth) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
}
