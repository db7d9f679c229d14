package coerce

import (
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/value"
)

// literal is a scalar that remembers how it was written, since JSON cannot tell
// RED from "RED", nor 1 from 1.0.
type literal struct {
	kind ast.ValueKind
	json value.Value
}

func (l literal) Kind() value.Kind             { return l.json.Kind() }
func (l literal) AppendJSON(dst []byte) []byte { return l.json.AppendJSON(dst) }

// unknown stands for a variable whose value is not known yet. It fits every type.
var unknown = value.Of(literal{ast.Variable, value.NewString("")})

func writtenAs(v value.Value, kind ast.ValueKind) bool {
	l, ok := v.Native().(literal)
	return ok && l.kind == kind
}

// fromLiteral converts a literal. A variable that was not given is absent.
func fromLiteral(v *ast.Value, variable func(name string) value.Value) value.Value {
	switch v.Kind {
	case ast.Variable:
		return variable(v.Raw)
	case ast.IntValue, ast.FloatValue, ast.BooleanValue:
		return value.Of(literal{v.Kind, value.FromJSON([]byte(v.Raw))})
	case ast.StringValue, ast.BlockValue:
		return value.Of(literal{ast.StringValue, value.NewString(v.Raw)})
	case ast.EnumValue:
		return value.Of(literal{ast.EnumValue, value.NewString(v.Raw)})
	case ast.ListValue:
		items := make([]value.Value, len(v.Children))
		for i, child := range v.Children {
			items[i] = fromLiteral(child.Value, variable)
		}
		return value.NewList(items)
	case ast.ObjectValue:
		members := make([]value.Pair, 0, len(v.Children))
		for _, child := range v.Children {
			if member := fromLiteral(child.Value, variable); member.Exists() {
				members = append(members, value.Pair{Name: child.Name, Value: member})
			}
		}
		return value.NewObject(members...)
	default:
		return value.NewNull()
	}
}
