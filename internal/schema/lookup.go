package schema

import (
	"maps"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/subgraph"
)

// buildEntities reads a subgraph's keys, and finds what fetches an entity by each.
func (l *loader) buildEntities() {
	entities := &Entities{schema: l.index, objects: l.objects, byName: map[string]*entity{}}
	var all []*entity
	for _, def := range l.userTypes() {
		if e := l.readKeys(def); e != nil {
			entities.byName[def.Name], all = e, append(all, e)
		} else if u := l.onType[def]["publicEntity"]; u != nil {
			u.fail("", "Remove it.", "has no effect, because %s has no @key", def.Name)
		}
	}
	for _, def := range l.userTypes() {
		for _, field := range def.Fields {
			if u := l.onField[field]["lookup"]; u != nil && def.Kind == ast.Object {
				l.addLookup(entities, l.objects[def.Name].Fields[field.Name], u)
			}
		}
	}
	for _, e := range all {
		e.inheritLookups(entities)
		l.addGoResolvers(e)
		l.checkKeysAreServed(e)
	}
	if l.linked == nil || l.objects[l.index.Query.Name] == nil {
		return
	}
	l.checkEntityAuth(all)
	if f := l.objects[l.index.Query.Name].Fields[subgraph.EntitiesField]; f != nil {
		f.Entities = entities
	}
}

const hiddenHint = `Import federation's "@inaccessible", which hides it only from the router's clients.`

// readKeys marks a type's @external fields, and returns its entity, or nil when it has no @key.
func (l *loader) readKeys(def *ast.Definition) *entity {
	if l.linked == nil {
		return nil
	}
	var e *entity
	inKey := map[string]bool{}
	for i, d := range l.linked.Uses(def.Directives, "key") {
		if i == 0 {
			if e = (&entity{def: def}); l.hidden[def.Position] {
				l.fail(def.Position, hiddenHint, "%s has a key, so routers must see it", def.Name)
			}
		}
		fields := d.Arguments.ForName("fields")
		if fields == nil {
			continue // checkValues has said so
		}
		key, err := subgraph.ParseKey(l.index, def, fields.Value.Raw)
		if err != nil {
			l.fail(fields.Position, `List fields of the type, as in "sku variation { id }".`, "@%s(fields:) %v", d.Name, err)
			continue
		}
		for _, f := range key {
			if inKey[f.Def.Name] = true; l.hidden[f.Def.Position] {
				l.fail(f.Def.Position, hiddenHint, "%s.%s is in a key, so routers must see it", def.Name, f.Def.Name)
			}
		}
		if subgraph.IsResolvable(d) {
			e.keys = append(e.keys, &entityKey{Key: key, at: d.Position})
		}
	}
	if object := l.objects[def.Name]; object != nil {
		for name, f := range object.Fields {
			f.External = l.linked.IsExternal(def, f.Def) && !inKey[name]
		}
	}
	return e
}

// addLookup makes a field with @lookup the way to fetch its type by each key that its arguments can take.
func (l *loader) addLookup(entities *Entities, f *Field, u *use) {
	e := entities.byName[f.Def.Type.NamedType]
	switch {
	case l.linked == nil:
		u.fail("", subgraph.LinkHint, "is for a subgraph, and the schema does not link to federation")
		return
	case f.Root != ast.Query:
		u.fail("", "Move it to a field of Query.", "cannot be on %s", f.Coordinate)
		return
	case f.Def.Type.Elem != nil:
		u.fail("", "Return one entity. To fetch many in one call, add @batch.", "cannot be on a list")
		return
	case e == nil:
		u.fail("", "Give it one, or remove @lookup.", "needs a type with a @key, and %s has none", f.Def.Type.Name())
		return
	case e.keys == nil:
		u.fail("", "Remove it, or make a key resolvable.", "has no effect, because %s has no key that routers may use", e.def.Name)
		return
	}
	served := false
	for _, key := range e.keys {
		arguments := l.argumentsFor(key.Key, f.Def.Arguments)
		if arguments == nil {
			continue
		}
		if served = true; key.lookup != nil {
			u.fail("", "Keep one of them.", "and that of %s both fetch %s by %q", key.lookup.Coordinate, e.def.Name, key)
			continue
		}
		key.lookup, key.arguments = f, arguments
		for name := range arguments {
			key.variables = append(key.variables, &ast.Argument{Name: name, Value: &ast.Value{Kind: ast.Variable, Raw: name}})
		}
	}
	if !served {
		u.fail("", "Give it an argument with the name and the type of each field of a key, and make any others optional. `variation { id }` takes `variationId`.",
			"needs arguments that take a key of %s: %s", e.def.Name, e.describeKeys())
	}
}

// argumentsFor returns where in a key each of a field's arguments is, or nil when they cannot take the key.
func (l *loader) argumentsFor(key subgraph.Key, args ast.ArgumentDefinitionList) map[string]subgraph.Path {
	paths := map[string]subgraph.Path{}
	var take func(f subgraph.KeyField, above subgraph.Path) bool
	take = func(f subgraph.KeyField, above subgraph.Path) bool {
		path := append(slices.Clip(above), f.Def.Name)
		for _, arg := range args {
			isInput := f.Beneath != nil && l.typeOf(arg.Type).Kind == ast.InputObject
			if strings.EqualFold(arg.Name, strings.Join(path, "")) && (isInput || sameApartFromNull(arg.Type, f.Def.Type)) {
				paths[arg.Name] = path
				return true
			}
		}
		return f.Beneath != nil && f.Def.Type.Elem == nil && !slices.ContainsFunc(f.Beneath, func(inner subgraph.KeyField) bool { return !take(inner, path) })
	}
	isUnmet := func(arg *ast.ArgumentDefinition) bool {
		return paths[arg.Name] == nil && arg.Type.NonNull && arg.DefaultValue == nil
	}
	if slices.ContainsFunc(key, func(f subgraph.KeyField) bool { return !take(f, nil) }) || slices.ContainsFunc(args, isUnmet) {
		return nil
	}
	return paths
}

// inheritLookups gives each key with no lookup that of the same key on one of the type's interfaces.
func (e *entity) inheritLookups(entities *Entities) {
	for _, name := range e.def.Interfaces {
		iface := entities.byName[name]
		for _, key := range e.keys {
			if iface == nil || key.lookup != nil {
				continue
			}
			if i := slices.IndexFunc(iface.keys, func(other *entityKey) bool { return other.arguments != nil && other.String() == key.String() }); i >= 0 {
				key.lookup, key.arguments, key.variables = iface.keys[i].lookup, iface.keys[i].arguments, iface.keys[i].variables
			}
		}
	}
}

// addGoResolvers gives each key with no lookup its Go entity resolver, if the program has one. Those are
// fields of an object that only the gateway knows, and their parent is the key.
func (l *loader) addGoResolvers(e *entity) {
	for _, key := range e.keys {
		name := subgraph.ResolverName(e.def.Name, key.Paths())
		coordinate := subgraph.EntityUnion + "." + name
		if !l.goCode.bound[coordinate] {
			continue
		}
		parent := l.objects[subgraph.EntityUnion]
		if parent == nil {
			parent = &Object{Def: &ast.Definition{Kind: ast.Object, Name: subgraph.EntityUnion}, Fields: map[string]*Field{}}
			l.objects[subgraph.EntityUnion] = parent
		}
		parent.Fields[name] = &Field{
			Def:    &ast.FieldDefinition{Name: name, Type: ast.NamedType(e.def.Name, key.at), Position: key.at},
			Parent: parent, Coordinate: coordinate, Source: &Go{Coordinate: coordinate}, Core: true, Auth: l.typeAuth(e.def),
		}
		if key.lookup == nil {
			key.lookup = parent.Fields[name]
		}
	}
}

// checkKeysAreServed reports a key that nothing fetches the entity by, where its representation is not enough.
func (l *loader) checkKeysAreServed(e *entity) {
	hasLookup := slices.ContainsFunc(e.keys, func(key *entityKey) bool { return key.lookup != nil })
	for _, key := range e.keys {
		if key.lookup != nil {
			continue
		}
		hint := "Add a @lookup that takes it, or `resolvable: false`."
		switch stored := l.storedField(e, key); {
		case hasLookup:
			// Its representation would get past all that the lookup checks.
			l.fail(key.at, hint, "%s has a lookup, but none for the key %q", e.def.Name, key)
		case stored == nil || l.goCode.trusted && l.goCode.project:
		case slices.ContainsFunc(slices.Collect(maps.Keys(l.goCode.bound)), func(c string) bool { return strings.HasPrefix(c, subgraph.EntityUnion+".") }):
			l.fail(key.at, regenerate, "the generated code has no entity resolver for the key %q of %s", key, e.def.Name)
		default:
			l.warn(key.at, hint, "nothing fetches %s by %q, so a router that asks that way for %s gets null", e.def.Name, key, stored.Coordinate)
		}
	}
}

// storedField returns a field of an entity that is read from its parent, but is not in a representation by some key.
func (l *loader) storedField(e *entity, key *entityKey) *Field {
	if object := l.objects[e.def.Name]; object != nil {
		for _, def := range e.def.Fields {
			if f := object.Fields[def.Name]; f.Source == nil && f.Value == nil && !l.linked.IsExternal(e.def, def) && key.Field(def.Name) == nil {
				return f
			}
		}
	}
	return nil
}
