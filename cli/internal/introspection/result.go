package introspection

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/mainstay/mainstay/internal/value"
)

// FromJSON returns the schema in the result of an introspection query, with or without its "data".
func FromJSON(text []byte) (*Schema, error) {
	result, err := value.Parse(text)
	if err != nil {
		return nil, err
	}
	described := result.Get("data").Get("__schema")
	if !described.Exists() {
		described = result.Get("__schema")
	}
	if described.Kind() != value.Object {
		return nil, noSchemaIn(result)
	}
	r, doc := &resultReader{}, &ast.SchemaDocument{Schema: ast.SchemaDefinitionList{{}}}
	for _, t := range described.Get("types").Items() {
		doc.Definitions = append(doc.Definitions, r.definition(t))
	}
	for _, operation := range []ast.Operation{ast.Query, ast.Mutation, ast.Subscription} {
		if root := described.Get(string(operation) + "Type"); !root.IsNull() {
			doc.Schema[0].OperationTypes = append(doc.Schema[0].OperationTypes, &ast.OperationTypeDefinition{Operation: operation, Type: r.name(root)})
		}
	}
	if r.err != nil {
		return nil, r.err
	}
	return FromSDL(doc)
}

// ErrRefused means that a service answered an introspection query with errors, and no schema.
var ErrRefused = errors.New("the service refused introspection")

func noSchemaIn(result value.Value) error {
	for _, first := range result.Get("errors").Items() {
		return fmt.Errorf("%w: %.200q", ErrRefused, first.Get("message").Text())
	}
	return errors.New("it is JSON, but not the result of an introspection query: it has no __schema")
}

// resultReader keeps the first mistake. Names and default values are checked, since they will be written into a schema.
type resultReader struct{ err error }

var validName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (r *resultReader) name(of value.Value) string {
	name := text(of, "name")
	if !validName.MatchString(name) {
		r.err = cmp.Or(r.err, fmt.Errorf("%.100q is not a GraphQL name", name))
	}
	return name
}

func text(of value.Value, key string) string {
	if member := of.Get(key); member.Kind() == value.String {
		return member.Text()
	}
	return ""
}

func (r *resultReader) definition(t value.Value) *ast.Definition {
	def := &ast.Definition{Kind: ast.DefinitionKind(text(t, "kind")), Name: r.name(t), Description: text(t, "description")}
	if !def.IsCompositeType() && !def.IsInputType() {
		r.err = cmp.Or(r.err, fmt.Errorf("%s is of no kind that GraphQL knows", def.Name))
	}
	for _, key := range []string{"fields", "inputFields"} {
		for _, field := range t.Get(key).Items() {
			def.Fields = append(def.Fields, r.field(field))
		}
	}
	for _, v := range t.Get("enumValues").Items() {
		def.EnumValues = append(def.EnumValues, &ast.EnumValueDefinition{Name: r.name(v), Description: text(v, "description"), Directives: deprecation(v)})
	}
	for _, implemented := range t.Get("interfaces").Items() {
		def.Interfaces = append(def.Interfaces, r.name(implemented))
	}
	for _, member := range t.Get("possibleTypes").Items() {
		if def.Kind == ast.Union {
			def.Types = append(def.Types, r.name(member))
		}
	}
	if url := text(t, "specifiedByURL"); url != "" {
		def.Directives = directive("specifiedBy", "url", url)
	} else if t.Get("isOneOf").Truthy() {
		def.Directives = directive("oneOf", "", "")
	}
	return def
}

func (r *resultReader) field(f value.Value) *ast.FieldDefinition {
	field := &ast.FieldDefinition{Name: r.name(f), Description: text(f, "description"), Type: r.typeOf(f.Get("type")), Directives: deprecation(f)}
	if written := text(f, "defaultValue"); written != "" {
		// Some servers write a default that is no GraphQL. They apply it themselves, so the argument is then merely optional.
		if doc, err := parser.ParseSchema(&ast.Source{Input: "input I { f: T = " + written + "\n}"}); err == nil {
			field.DefaultValue = doc.Definitions[0].Fields[0].DefaultValue
		} else {
			field.Type.NonNull = false
		}
	}
	for _, item := range f.Get("args").Items() {
		arg := r.field(item)
		field.Arguments = append(field.Arguments, &ast.ArgumentDefinition{
			Name: arg.Name, Description: arg.Description, Type: arg.Type, DefaultValue: arg.DefaultValue, Directives: arg.Directives,
		})
	}
	return field
}

func (r *resultReader) typeOf(t value.Value) *ast.Type {
	switch text(t, "kind") {
	case "NON_NULL":
		inner := r.typeOf(t.Get("ofType"))
		inner.NonNull = true
		return inner
	case "LIST":
		return &ast.Type{Elem: r.typeOf(t.Get("ofType"))}
	}
	return &ast.Type{NamedType: r.name(t)}
}

func deprecation(of value.Value) ast.DirectiveList {
	if !of.Get("isDeprecated").Truthy() {
		return nil
	}
	return directive("deprecated", "reason", text(of, "deprecationReason"))
}

func directive(name, argument, text string) ast.DirectiveList {
	d := &ast.Directive{Name: name}
	if text != "" {
		d.Arguments = ast.ArgumentList{{Name: argument, Value: &ast.Value{Kind: ast.StringValue, Raw: text}}}
	}
	return ast.DirectiveList{d}
}
