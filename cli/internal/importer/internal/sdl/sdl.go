// Package sdl builds and prints the schema file of one imported service.
package sdl

// Keyword starts a definition.
type Keyword string

// The kinds of definition.
const (
	Type      Keyword = "type"
	Interface Keyword = "interface"
	Union     Keyword = "union"
	Input     Keyword = "input"
	Enum      Keyword = "enum"
	Scalar    Keyword = "scalar"
)

// Definition is a type of the schema.
type Definition struct {
	Keyword           Keyword
	Name, Description string
	Directives        []Directive
	Fields            []*Field
	// Implements and Members name an object's interfaces and a union's types.
	Implements, Members []string

	extends bool
}

// Field is a field, an argument, or with no type an enum's value.
type Field struct {
	Name, Description string
	// Type and Default are written in GraphQL.
	Type, Default string
	Arguments     []*Field
	Directives    []Directive
	// Section heads a run of root fields.
	Section string
}

// Directive is a directive in use.
type Directive struct {
	Name      string
	Arguments []Argument
}

// Argument is a directive's. Its value is written in GraphQL.
type Argument struct{ Name, Value string }

// Directives that take no arguments.
var (
	Core       = Directive{Name: "core"}
	Deprecated = Directive{Name: "deprecated"}
	OneOf      = Directive{Name: "oneOf"}
)

// Arg returns an argument whose value is a string.
func Arg(name, text string) Argument { return Argument{name, Text(text)} }

// Value returns @value with an expression.
func Value(jq string) Directive { return Directive{"value", []Argument{Arg("jq", jq)}} }
