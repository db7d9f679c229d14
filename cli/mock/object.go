package mock

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/coerce"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// object makes each of its members when it is read, so types may refer to each other without end.
type object struct {
	maker
	def *ast.Definition
	// seed follows from the type and the key alone where there is one, so an entity is the same wherever it appears.
	seed seed
	key  map[string]value.Value
	// given and args are those of its place. own holds the members of a connection.
	given, args value.Value
	own         map[string]value.Value
	// arguments holds those of a subgraph's fields, by their keys in the reply.
	arguments map[string]value.Value
}

// seedMember holds an object's seed in its JSON, by which a stored result is known to be a mock's.
const seedMember = "__mock"

func seedOf(v value.Value) (_ seed, isMock bool) {
	n, err := strconv.ParseUint(v.Get(seedMember).Text(), 36, 64)
	return seed(n), err == nil && v.Get(seedMember).Exists()
}

// seedOfParent also takes a real service's value.
func seedOfParent(parent value.Value) seed {
	if s, isMock := seedOf(parent); isMock {
		return s
	} else if id := parent.Get("id"); !id.IsNull() {
		return seed(0).with(id.Text())
	}
	return seed(0).with(parent.String())
}

// idAt returns a small number, which is a different one for each item of a list.
func idAt(at place) string { return strconv.Itoa(1 + at.seed.below(900) + at.index) }

// object returns nil for an abstract type that has no object types.
func (m maker) object(def *ast.Definition, at place) *object {
	o := &object{maker: m, given: at.given, args: at.args, key: map[string]value.Value{}}
	id := idAt(at)
	if keys := m.keys[def.Name]; keys != nil {
		if v := o.repeated(def, keys[0], !at.inList); v.Exists() {
			id = v.Text()
		}
	}
	if o.def = m.concrete(def, id, at.inList); o.def == nil {
		return nil
	}
	o.seed = at.seed.with(id)
	if keys := m.keys[o.def.Name]; keys != nil {
		o.seed = seed(0).with(o.def.Name)
		for _, name := range keys {
			o.key[name] = o.keyValue(o.def.Fields.ForName(name), id, at)
			o.seed = o.seed.with(o.key[name].Text())
		}
	}
	return o
}

func (o *object) keyValue(field *ast.FieldDefinition, id string, at place) value.Value {
	if v := o.repeated(o.def, field.Name, !at.inList); v.Exists() {
		return v
	}
	if field.Name == "id" && slices.Contains(o.def.Interfaces, "Node") { // so that node(id:) can tell the type
		id = o.def.Name + ":" + id
	}
	if t := field.Type.NamedType; t == "ID" || t == "String" || t == "Int" {
		if v := o.fitted(field.Type, value.NewString(id)); v.Exists() {
			return v
		}
	}
	return o.value(field.Type, place{name: field.Name, owner: o.def.Name, seed: at.seed.with(id)})
}

// repeated returns the value that a field must have, or that the arguments suggest, as product(id: 7)
// and rename(input: {name: "x"}) do. It does not exist when there is none of the field's type.
func (o *object) repeated(def *ast.Definition, name string, fromArgs bool) value.Value {
	candidates := []value.Value{o.given.Get(name)}
	if fromArgs {
		candidates = append(candidates, o.args.Get(name))
		if name == "id" {
			candidates = append(candidates, o.args.Get(strings.ToLower(def.Name[:1])+def.Name[1:]+"Id"))
		}
		candidates = append(candidates, o.args.Get("input").Get(name))
	}
	for _, v := range candidates {
		if v = o.fitted(def.Fields.ForName(name).Type, v); v.Exists() {
			return v
		}
	}
	return value.Value{}
}

// fitted returns v as a leaf of the type, or a list of them. It does not exist if v is null, or is no such value.
func (m maker) fitted(t *ast.Type, v value.Value) value.Value {
	def := m.schema.Full.Types[t.Name()]
	switch {
	case v.IsNull() || !def.IsLeafType() || (t.Elem != nil) != (v.Kind() == value.List):
		return value.Value{}
	case t.Elem != nil:
		items := make([]value.Value, v.Len())
		for i, item := range v.Items() {
			if items[i] = m.fitted(t.Elem, item); !items[i].Exists() {
				return value.Value{}
			}
		}
		return value.NewList(items)
	case def.Name == "String" && v.Kind() == value.Number:
		return value.NewString(v.Text())
	}
	if text, ok := coerce.Leaf(cmp.Or(m.schema.AST.Types[def.Name], def)).Append(nil, v); ok {
		return value.FromJSON(text)
	}
	return value.Value{}
}

func (*object) Kind() value.Kind { return value.Object }

// Member takes a field's name, or the key by which a subgraph would be asked for it.
func (o *object) Member(key, _ string) value.Value {
	name := cmp.Or(resolvers.NameInKey(key, resolvers.AliasedKey), resolvers.NameInKey(key, resolvers.TypedKey), key)
	switch name {
	case "__typename":
		return value.NewString(o.def.Name)
	case seedMember:
		return value.NewString(o.seed.String())
	}
	field, reads := o.schema.Objects[o.def.Name].Fields[name], o.undeclared[o.def.Name][name]
	switch {
	case field != nil && (field.Source == nil || field.Federated):
		return o.field(field.Def, o.arguments[key])
	case reads == nil:
		return value.Value{}
	case o.given.Get(name).Exists():
		return o.given.Get(name)
	}
	return undeclaredValue(name, o.seed.with(name), reads)
}

func (o *object) field(def *ast.FieldDefinition, args value.Value) value.Value {
	if v, ok := o.key[def.Name]; ok {
		return v
	} else if v, ok := o.own[def.Name]; ok {
		return v
	} else if v := o.repeated(o.def, def.Name, true); v.Exists() {
		return v
	}
	at := place{name: def.Name, owner: o.def.Name, seed: o.seed.with(def.Name), args: args, given: o.given.Get(def.Name)}
	if o.schema.Full.Types[def.Type.Name()].IsLeafType() {
		at.seed = at.seed.with(o.version)
	} else if len(o.key) == 0 && !args.Exists() { // a wrapper, such as a mutation's payload, passes its arguments on
		at.args = o.args
	}
	return o.maker.field(def.Type, at)
}

// An object's JSON is what a write stores, and what jq sees of it as a whole. It has no more levels than fit these.
const (
	jsonDepth = 4
	jsonSize  = 16 << 10
)

func (o *object) AppendJSON(dst []byte) []byte {
	text := cutOff(value.Of(o), 1).AppendJSON(nil)
	for depth := 2; depth <= jsonDepth && len(text) < jsonSize; depth++ {
		text = cutOff(value.Of(o), depth).AppendJSON(text[:0])
	}
	return append(dst, text...)
}

// cutOff returns a value with so many levels of objects. Those below are null, and their lists empty.
func cutOff(v value.Value, depth int) value.Value {
	o, isObject := v.Native().(*object)
	switch {
	case v.Kind() == value.List:
		var items []value.Value
		for _, item := range v.Items() {
			if item = cutOff(item, depth); !item.IsNull() {
				items = append(items, item)
			}
		}
		return value.NewList(items)
	case !isObject:
		return v
	case depth == 0:
		return value.NewNull()
	}
	names := slices.AppendSeq([]string{"__typename", seedMember}, maps.Keys(o.undeclared[o.def.Name]))
	for _, field := range o.def.Fields {
		names = append(names, field.Name)
	}
	slices.Sort(names)
	var members []value.Pair
	for _, name := range slices.Compact(names) {
		if member := o.Member(name, ""); member.Exists() {
			members = append(members, value.Pair{Name: name, Value: cutOff(member, depth-1)})
		}
	}
	return value.NewObject(members...)
}
