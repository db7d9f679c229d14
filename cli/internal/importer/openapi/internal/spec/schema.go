package spec

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/internal/value"
)

// Schema is what an import needs of a JSON Schema. All references to one share it.
type Schema struct {
	// Name is a component's, or else the last part of a reference to it.
	Name                       string
	Title, Description, Format string
	// Types is sorted, and never has "null".
	Types                                     []string
	Nullable, ReadOnly, WriteOnly, Deprecated bool
	// Enum holds `enum` or `const`, without null.
	Enum                               []value.Value
	Default, Example, Minimum, Maximum value.Value

	Items *Schema
	// IsTuple is set when the items have a schema for each place.
	IsTuple bool

	Properties []Property
	Required   []string
	// Additional is the schema of the other properties. Open is set when there are said to be some, and Closed when there may be none.
	Additional   *Schema
	Open, Closed bool

	// AllOf starts with the target of a $ref that has keywords beside it. Choices holds oneOf and anyOf.
	AllOf, Choices []*Schema
	Discriminator  *Discriminator

	// Err says why the schema could not be read.
	Err error
}

// Property is a named member of an object.
type Property struct {
	Key    string
	Schema *Schema
}

// Discriminator names the property that tells choices apart. Mapping gives a schema for some of its values.
type Discriminator struct {
	Key     string
	Mapping []Property
}

// components reads the named schemas. Each gets its name before any is read, so that no reference names it first.
func (r *reader) components() (named []*Schema) {
	var pending []*node
	for _, aliases := range []bool{false, true} {
		for name, n := range r.componentNodes().members() {
			if isPlainRef(n) != aliases {
				continue
			}
			if aliases {
				n, _ = n.resolve()
			}
			if n != nil && r.schemas[n] == nil {
				r.schemas[n], pending = &Schema{Name: name}, append(pending, n)
			}
		}
	}
	for _, n := range pending {
		named = append(named, r.fill(r.schemas[n], n))
	}
	return named
}

func (r *reader) componentNodes() *node {
	return cmp.Or(r.root.get("components").get("schemas"), r.root.get("definitions"))
}

func isPlainRef(n *node) bool { return n.ref() != "" && len(n.keys) == 1 }

// schema reads a schema, or returns nil if there is none.
func (r *reader) schema(n *node) *Schema {
	switch {
	case n == nil || n.kind == value.Null:
		return nil
	case isPlainRef(n):
		return r.referred(n, n.ref())
	case r.schemas[n] == nil:
		r.schemas[n] = &Schema{}
		r.fill(r.schemas[n], n)
	}
	return r.schemas[n]
}

// referred reads the target of a reference that is written at n.
func (r *reader) referred(n *node, ref string) *Schema {
	target, err := n.follow(ref)
	if err == nil {
		_, err = target.resolve() // finds a circle
	}
	if err != nil {
		return &Schema{Err: err}
	}
	s := cmp.Or(r.schema(target), &Schema{})
	if file, pointer, _ := strings.Cut(ref, "#"); s.Name == "" && strings.Trim(pointer, "/") == "" {
		s.Name = strings.TrimSuffix(path.Base(file), path.Ext(file))
	} else if s.Name == "" {
		s.Name = path.Base(pointer)
	}
	return s
}

func (r *reader) list(n *node) (schemas []*Schema) {
	for _, item := range n.items() {
		if s := r.schema(item); s != nil {
			schemas = append(schemas, s)
		}
	}
	return schemas
}

func (r *reader) fill(s *Schema, n *node) *Schema {
	s.Title, s.Description, s.Format = n.text("title"), n.text("description"), n.text("format")
	s.ReadOnly, s.WriteOnly, s.Deprecated = n.flag("readOnly"), n.flag("writeOnly"), n.flag("deprecated")
	s.Nullable = n.flag("nullable") || n.flag("x-nullable")
	s.Default, s.Example = n.child("default").constant(), n.child("example").constant()
	s.Minimum, s.Maximum = n.child("minimum").constant(), n.child("maximum").constant()
	s.readTypes(n)
	s.readValues(n)

	if items := n.child("items"); n.child("prefixItems") != nil || items.is(value.List) {
		s.IsTuple = true
	} else {
		s.Items = r.schema(items)
	}
	for key, property := range n.get("properties").members() {
		s.Properties = append(s.Properties, Property{key, cmp.Or(r.schema(property), &Schema{})})
	}
	if required := n.get("required"); required.is(value.List) {
		s.Required = required.texts()
	}
	if additional := n.child("additionalProperties"); additional.is(value.Object) {
		s.Additional = r.schema(additional)
	}
	s.Closed = n.text("additionalProperties") == "false"
	s.Open = s.Additional != nil || n.flag("additionalProperties") || n.child("patternProperties") != nil

	if n.ref() != "" {
		s.AllOf = []*Schema{r.referred(n, n.ref())}
	}
	s.AllOf = append(s.AllOf, r.list(n.child("allOf"))...)
	s.Choices = slices.Concat(r.list(n.child("oneOf")), r.list(n.child("anyOf")))
	s.Discriminator = r.discriminator(n)
	return s
}

func (s *Schema) readTypes(n *node) {
	for _, item := range n.child("type").items() {
		switch name := strings.ToLower(item.scalar); {
		case name == "null" || item.kind == value.Null:
			s.Nullable = true
		case name == "file":
			s.Types, s.Format = append(s.Types, "string"), "binary"
		case item.kind == value.String:
			s.Types = append(s.Types, name)
		}
	}
	slices.Sort(s.Types)
	s.Types = slices.Compact(s.Types)
	if s.Format == "" && n.text("contentMediaType") == "application/octet-stream" && n.child("contentEncoding") == nil {
		s.Format = "binary" // OpenAPI 3.1's spelling
	}
}

func (s *Schema) readValues(n *node) {
	values := n.get("enum").items()
	if constant := n.child("const"); constant != nil {
		values = []*node{constant}
	}
	for _, item := range values {
		switch v := item.constant(); {
		case item.kind == value.Null:
			s.Nullable = true
		case item.kind < value.List && slices.Equal(s.Types, []string{"string"}):
			s.Enum = append(s.Enum, value.NewString(item.scalar)) // YAML reads `true` and `1.0` as other things than text
		case v.Exists():
			s.Enum = append(s.Enum, v)
		}
	}
}

func (r *reader) discriminator(schema *node) *Discriminator {
	n := schema.get("discriminator")
	key := cmp.Or(n.text("propertyName"), schema.text("discriminator")) // Swagger's is only the name
	if key == "" {
		return nil
	}
	d := &Discriminator{Key: key}
	for tag, target := range n.get("mapping").members() {
		s := r.schema(r.componentNodes().child(target.scalar))
		if s == nil && target.scalar != "" {
			s = r.referred(target, target.scalar)
		}
		if s != nil && s.Err == nil {
			d.Mapping = append(d.Mapping, Property{tag, s})
		}
	}
	return d
}
