package openapi

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

type kind int

const (
	scalarKind kind = iota
	enumKind
	listKind
	mapKind // an object whose keys are data, and whose values have one type
	objectKind
	unionKind
)

// shape is a JSON Schema, reduced to what GraphQL can express.
type shape struct {
	kind kind
	// name is a scalar's name, or a type's preferred name.
	name        string
	description string
	// remark is what a scalar cannot say by its type, for the field's description.
	remark string
	// loss says what the shape leaves out. It becomes a note if the shape is used.
	loss string

	values     []enumValue
	item       use // of a list or a map
	properties []*property
	union      *union
	// tag is a key and a jq value that the service needs in an input, and that the client does not give.
	tag []string
}

// use is a shape in one place.
type use struct {
	*shape
	nullable bool
}

type enumValue struct{ name, wire string }

type property struct {
	use
	// key is the property's name in JSON, and field its name in GraphQL.
	key, field string
	required   bool
	schema     *openapi3.Schema
}

// The custom scalars.
const (
	jsonScalar  = "JSON"
	int64Scalar = "Int64"
)

// analyser finds the shapes of a description's schemas.
type analyser struct {
	doc       *description
	keepNames bool
	shapes    map[*openapi3.Schema]use
	// components gives the name of each schema that has one, and enums the shape for each list of values.
	components map[*openapi3.Schema]string
	enums      map[string]*shape
	// referred gives the schema at each location that a $ref names.
	referred map[string]*openapi3.Schema
	// subtypes lists the components that extend each schema with allOf.
	subtypes map[*openapi3.Schema][]*openapi3.SchemaRef
	// pendingProperties holds the work on objects' properties. Putting it off lets schemas refer to each other.
	pendingProperties []func()
}

func newAnalyser(doc *description, keepNames bool) *analyser {
	a := &analyser{
		doc: doc, keepNames: keepNames,
		shapes:     map[*openapi3.Schema]use{},
		components: map[*openapi3.Schema]string{},
		enums:      map[string]*shape{},
		referred:   map[string]*openapi3.Schema{},
		subtypes:   map[*openapi3.Schema][]*openapi3.SchemaRef{},
	}
	var named []*openapi3.SchemaRef
	for _, name := range inOrder(doc.order, doc.Components.Schemas) {
		if ref := doc.Components.Schemas[name]; ref != nil && ref.Value != nil && a.components[ref.Value] == "" {
			a.components[ref.Value] = name
			named = append(named, ref)
		}
	}
	for _, ref := range named {
		for _, ancestor := range a.parts(ref.Value) {
			if ancestor != ref.Value && ancestor.Discriminator != nil {
				a.subtypes[ancestor] = append(a.subtypes[ancestor], ref)
			}
		}
	}
	// Components go first, so that an enum which parameters repeat is named after its property.
	for _, ref := range named {
		a.analyse(ref, "", "")
	}
	return a
}

// analyse returns the shape of a schema. owner and key say where it is, and name it when it has no name.
func (a *analyser) analyse(ref *openapi3.SchemaRef, owner, key string) use {
	u := a.use(ref, owner, key)
	for len(a.pendingProperties) > 0 {
		fill := a.pendingProperties[0]
		a.pendingProperties = a.pendingProperties[1:]
		fill()
	}
	return u
}

// target returns the schema that ref means. OpenAPI 3.1 makes a copy for a $ref with
// keywords beside it, which is still the same type unless they add properties.
func (a *analyser) target(ref *openapi3.SchemaRef) *openapi3.Schema {
	if ref.Ref == "" || ref.RefPath() == nil {
		return ref.Value
	}
	location := ref.RefPath().String()
	if a.referred[location] == nil {
		a.referred[location] = ref.Value
		if name, ok := strings.CutPrefix(ref.Ref, "#/components/schemas/"); ok && a.doc.Components.Schemas[name] != nil {
			a.referred[location] = cmp.Or(a.doc.Components.Schemas[name].Value, ref.Value)
		}
	}
	if first := a.referred[location]; first == ref.Value || slices.Equal(sortedKeys(first.Properties), sortedKeys(ref.Value.Properties)) &&
		slices.Equal(first.Type.Slice(), ref.Value.Type.Slice()) && len(first.Enum) == len(ref.Value.Enum) {
		return first
	}
	return ref.Value
}

func (a *analyser) use(ref *openapi3.SchemaRef, owner, key string) use {
	if ref == nil || ref.Value == nil {
		return use{anything(""), true}
	}
	s := a.target(ref)
	u, known := a.shapes[s]
	if !known {
		a.shapes[s] = use{anything("it contains itself"), true} // until the real shape replaces it
		at := place{name: owner + pascal(key), key: key}
		if name := a.nameOf(ref); name != "" {
			at = place{name: pascal(name), named: true}
		}
		u = a.reduce(s, at)
		a.shapes[s] = u
	}
	u.nullable = u.nullable || allowsNull(ref.Value)
	return u
}

// nameOf returns the name of a schema that is a component, here or in another file, or else "".
func (a *analyser) nameOf(ref *openapi3.SchemaRef) string {
	if name := a.components[a.target(ref)]; name != "" || ref.Ref == "" {
		return name
	}
	file, pointer, _ := strings.Cut(ref.Ref, "#")
	if pointer == "" {
		return strings.TrimSuffix(path.Base(file), path.Ext(file))
	}
	return path.Base(pointer)
}

// place is where a schema was first met.
type place struct {
	name, key string
	// named is set when the name is the description's own.
	named bool
}

// itemName names the items of a list or the values of a map.
func (p place) itemName() string {
	if one := singular(p.name); one != p.name || !p.named {
		return one
	}
	return p.name + "Item"
}

func allowsNull(s *openapi3.Schema) bool {
	return s.Nullable || s.Type.Includes("null") || slices.Contains(s.Enum, nil) || s.Extensions["x-nullable"] == true
}

func anything(why string) *shape {
	s := &shape{name: jsonScalar}
	if why != "" {
		s.loss = "is JSON, as " + why
	}
	return s
}
