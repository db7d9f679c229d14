package cases

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	gqlparser "github.com/vektah/gqlparser/v2/parser"

	"github.com/mainstay/mainstay/internal/value"
)

// operation is a GraphQL request from the gateway. A case gives each root field's value under the
// service's own names, and the stand-in answers with what was selected, under the gateway's aliases.
type operation struct {
	*ast.OperationDefinition
	variables value.Value
	errors    gqlerror.List
	// broken is the first ending that applies to the whole response.
	broken *ending
}

// parseGraphQL returns nil for a body that is not a GraphQL request.
func (s *standIn) parseGraphQL(body string) *operation {
	if s.graphQL == nil {
		return nil
	}
	posted := value.FromJSON([]byte(body))
	doc, err := gqlparser.ParseQuery(&ast.Source{Input: posted.Get("query").Text()})
	if err != nil || len(doc.Operations) != 1 {
		return nil
	}
	return &operation{OperationDefinition: doc.Operations[0], variables: posted.Get("variables")}
}

func (s *standIn) serveGraphQL(x exchange, op *operation) {
	var data []value.Pair
	for _, root := range s.collectFields(op.SelectionSet, "") {
		data = append(data, value.Pair{Name: root.Alias, Value: s.rootValue(x, op, root)})
	}
	switch {
	case op.broken != nil:
		x.end(*op.broken)
	case op.Operation != ast.Subscription:
		x.end(ending{verb: doStatus, status: http.StatusOK, text: op.response(data...)})
	default:
		if op.errors != nil || data[0].Value.Exists() {
			x.sendEvent("next", op.response(data...))
		}
		x.sendEvent("complete", "")
	}
}

func (op *operation) response(data ...value.Pair) string {
	response := []value.Pair{{Name: "data", Value: value.NewObject(data...)}}
	if op.errors != nil {
		response = append(response, value.Pair{Name: "errors", Value: value.Marshal(op.errors)})
	}
	return value.NewObject(response...).String()
}

func (s *standIn) rootValue(x exchange, op *operation, root *ast.Field) value.Value {
	var members []value.Pair
	for _, argument := range root.Arguments {
		if v := op.literal(argument.Value); v.Exists() {
			members = append(members, value.Pair{Name: argument.Name, Value: v})
		}
	}
	arguments, path := value.NewObject(members...), ast.Path{ast.PathName(root.Alias)}
	if root.Name != "_entities" {
		return s.project(s.lookUp(x, op, root, request{route{s.name, verbGraphQL, root.Name}, arguments}, path), root.SelectionSet)
	}
	var entities []value.Value
	for i, representation := range arguments.Get("representations").Items() {
		var key []value.Pair
		for name, member := range representation.Members() {
			if name != "__typename" {
				key = append(key, value.Pair{Name: name, Value: member})
			}
		}
		asked := request{route{s.name, verbEntity, representation.Get("__typename").Text()}, value.NewObject(key...)}
		entity := s.lookUp(x, op, root, asked, append(slices.Clip(path), ast.PathIndex(i)))
		if entity.Kind() == value.Object {
			entity = overlay(representation, entity)
		}
		entities = append(entities, s.project(entity, root.SelectionSet))
	}
	return value.NewList(entities)
}

// lookUp follows the reply to one request, and returns the value that it ends with.
func (s *standIn) lookUp(x exchange, op *operation, root *ast.Field, asked request, path ast.Path) value.Value {
	switch e := s.follow(x, asked, func(event string, _ int) {
		x.sendEvent("next", op.response(value.Pair{Name: root.Alias, Value: s.project(value.FromJSON([]byte(event)), root.SelectionSet)}))
	}); {
	case e.verb == doStatus && e.status == http.StatusOK:
		return value.FromJSON([]byte(e.text))
	case e.verb == doError:
		op.errors = append(op.errors, &gqlerror.Error{Message: cmp.Or(e.text, e.code), Path: path, Extensions: map[string]any{"code": e.code}})
	case e.verb != "" && op.broken == nil:
		op.broken = &e
	}
	return value.Value{}
}

// project returns what a selection takes of a value. A field that the value lacks is null.
func (s *standIn) project(v value.Value, selected ast.SelectionSet) value.Value {
	switch {
	case len(selected) == 0:
	case v.Kind() == value.List:
		items := make([]value.Value, v.Len())
		for i, item := range v.Items() {
			items[i] = s.project(item, selected)
		}
		return value.NewList(items)
	case v.Kind() == value.Object:
		typeName := ""
		if name := v.Get("__typename"); !name.IsNull() {
			typeName = name.Text()
		}
		var members []value.Pair
		for _, f := range s.collectFields(selected, typeName) {
			members = append(members, value.Pair{Name: f.Alias, Value: orNull(s.project(v.Get(f.Name), f.SelectionSet))})
		}
		return value.NewObject(members...)
	}
	return v
}

// collectFields merges the fields that apply to a type, or all of them when that is "". The gateway sends no named fragments.
func (s *standIn) collectFields(selected ast.SelectionSet, typeName string) (fields []*ast.Field) {
	add := func(f *ast.Field) {
		if i := slices.IndexFunc(fields, func(other *ast.Field) bool { return other.Alias == f.Alias }); i >= 0 {
			fields[i].SelectionSet = slices.Concat(fields[i].SelectionSet, f.SelectionSet)
		} else {
			fields = append(fields, new(*f))
		}
	}
	for _, selection := range selected {
		switch selection := selection.(type) {
		case *ast.Field:
			add(selection)
		case *ast.InlineFragment:
			possible := s.graphQL.PossibleTypes[selection.TypeCondition]
			if typeName == "" || typeName == selection.TypeCondition || slices.ContainsFunc(possible, func(t *ast.Definition) bool { return t.Name == typeName }) {
				for _, f := range s.collectFields(selection.SelectionSet, typeName) {
					add(f)
				}
			}
		}
	}
	return fields
}

// literal returns an argument as JSON. The result does not exist for a variable that was left out.
func (op *operation) literal(v *ast.Value) value.Value {
	switch v.Kind {
	case ast.Variable:
		return op.variables.Get(v.Raw)
	case ast.StringValue, ast.BlockValue, ast.EnumValue:
		return value.NewString(v.Raw)
	case ast.ListValue:
		items := make([]value.Value, len(v.Children))
		for i, child := range v.Children {
			items[i] = op.literal(child.Value)
		}
		return value.NewList(items)
	case ast.ObjectValue:
		var members []value.Pair
		for _, child := range v.Children {
			if member := op.literal(child.Value); member.Exists() {
				members = append(members, value.Pair{Name: child.Name, Value: member})
			}
		}
		return value.NewObject(members...)
	default:
		return value.FromJSON([]byte(v.Raw))
	}
}

// overlay returns the object base with the members of over.
func overlay(base, over value.Value) value.Value {
	var members []value.Pair
	for name, member := range base.Members() {
		if !over.Get(name).Exists() {
			members = append(members, value.Pair{Name: name, Value: member})
		}
	}
	for name, member := range over.Members() {
		members = append(members, value.Pair{Name: name, Value: member})
	}
	return value.NewObject(members...)
}

func orNull(v value.Value) value.Value {
	if !v.Exists() {
		return value.NewNull()
	}
	return v
}
