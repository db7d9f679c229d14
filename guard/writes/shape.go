package writes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/coerce"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
)

// describedDepth is how many levels of objects [ResultShape.String] spells out.
const describedDepth = 3

// ResultShape is what the result of a mutation must look like for clients to read it. It
// checks a result that an operator gives, which is kept for good. The zero value takes any.
type ResultShape struct {
	schema    *schema.Schema
	typ       *ast.Type
	service   string
	snakeCase bool
}

// ShapeOf returns the shape of a mutation field's result.
func ShapeOf(cfg *config.Config, s *schema.Schema, mutation string) ResultShape {
	if s.Full.Mutation == nil || s.Objects[s.Full.Mutation.Name].Fields[mutation] == nil {
		return ResultShape{} // the field has been removed, so no client can ask for it
	}
	field := s.Objects[s.Full.Mutation.Name].Fields[mutation]
	service := cfg.Services[field.Service]
	shape := ResultShape{schema: s, typ: field.Def.Type, service: field.Service, snakeCase: service != nil && service.Keys == "snake_case"}
	if field.Async != nil {
		result := s.Objects[field.Def.Type.Name()].Fields["result"]
		if result == nil || !shape.isInReply(result) {
			return ResultShape{}
		}
		shape.typ = result.Def.Type
	}
	return shape
}

// String shows the shape as JSON with types for values, as in {"id": ID!}. It is "" for the zero value.
func (s ResultShape) String() string {
	if s.typ == nil {
		return ""
	}
	return s.describe(s.typ, describedDepth)
}

// describe spells out the objects that a result must have, and only names those that it may leave out.
func (s ResultShape) describe(t *ast.Type, depth int) string {
	object, def := s.schema.Objects[t.Name()], s.schema.Full.Types[t.Name()]
	switch {
	case depth == 0 || def.IsLeafType() || depth < describedDepth && !t.NonNull:
		return t.String()
	case t.Elem != nil:
		return "[" + s.describe(t.Elem, depth) + "]"
	case object == nil:
		return `{"__typename": "` + strings.Join(s.typeNames(def), `" or "`) + `", …}`
	}
	var members []string
	for _, field := range s.members(object) {
		members = append(members, fmt.Sprintf("%q: %s", s.key(field), s.describe(field.Def.Type, depth-1)))
	}
	return "{" + strings.Join(members, ", ") + "}"
}

// Check returns an error, which shows the shape, if clients could not read result.
func (s ResultShape) Check(result value.Value) error {
	if s.typ == nil {
		return nil
	}
	if err := s.check("the result", s.typ, result); err != nil {
		return fmt.Errorf("%w. It must look like %s", err, s)
	}
	return nil
}

func (s ResultShape) check(path string, t *ast.Type, v value.Value) error {
	def := s.schema.Full.Types[t.Name()]
	switch kind := v.Kind(); {
	case kind == value.Null && t.NonNull:
		return fmt.Errorf("%s is null or missing", path)
	case kind == value.Null:
		return nil
	case t.Elem != nil && kind == value.List:
		for i := range v.Len() {
			if err := s.check(fmt.Sprintf("item %d of %s", i+1, path), t.Elem, v.Index(i)); err != nil {
				return err
			}
		}
		return nil
	case t.Elem != nil:
	case def.IsLeafType():
		if _, ok := coerce.Leaf(def).Append(nil, v); ok {
			return nil
		}
	case kind == value.Object:
		return s.checkObject(path, def, v)
	}
	return fmt.Errorf("%s is not of type %s", path, t)
}

func (s ResultShape) checkObject(path string, def *ast.Definition, v value.Value) error {
	object := s.schema.Objects[def.Name]
	if object == nil {
		name := v.Get("__typename").Text()
		if !slices.Contains(s.typeNames(def), name) {
			return fmt.Errorf("%s needs a __typename, one of %s", path, strings.Join(s.typeNames(def), ", "))
		}
		object = s.schema.Objects[name]
	}
	members, given := s.members(object), false
	for _, field := range members {
		member := v.Get(s.key(field))
		if !member.Exists() {
			member = v.Get(field.Def.Name)
		}
		if err := s.check(fmt.Sprintf("%q in %s", s.key(field), path), field.Def.Type, member); err != nil {
			return err
		}
		given = given || member.Exists()
	}
	// Other keys are allowed, since a field with a call or a @value of its own may read any.
	if !given && len(members) == len(object.Fields) {
		return fmt.Errorf("%s has none of the keys of %s", path, object.Def.Name)
	}
	return nil
}

func (s ResultShape) typeNames(abstract *ast.Definition) (names []string) {
	for _, possible := range s.schema.Full.GetPossibleTypes(abstract) {
		if s.schema.Objects[possible.Name] != nil {
			names = append(names, possible.Name)
		}
	}
	return names
}

// members returns the fields that are read from the reply, in the schema's order.
func (s ResultShape) members(object *schema.Object) (members []*schema.Field) {
	for _, def := range object.Def.Fields {
		if field := object.Fields[def.Name]; field != nil && s.isInReply(field) {
			members = append(members, field)
		}
	}
	return members
}

func (s ResultShape) isInReply(field *schema.Field) bool {
	if field.Federated {
		return slices.ContainsFunc(field.Variants, func(variant *schema.Field) bool { return variant.Service == s.service })
	}
	return field.Source == nil && field.Value == nil
}

func (s ResultShape) key(field *schema.Field) string {
	if s.snakeCase && field.SnakeName != "" {
		return field.SnakeName
	}
	return field.Def.Name
}
