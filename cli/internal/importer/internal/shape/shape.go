// Package shape gives GraphQL types to a service's JSON. An importer describes
// each value as a [Shape]. A [Writer] adds the types that stand for it to the
// schema, and writes the jq that converts between the two.
package shape

import (
	"cmp"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/jq"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/naming"
	"github.com/mainstay/mainstay/internal/value"
)

// Kind is what a shape becomes in GraphQL.
type Kind int

// The kinds of shape.
const (
	Scalar Kind = iota
	Enum
	List
	Map // an object whose keys are data, and whose values have one type
	Object
	Union
)

// Shape is the form of a JSON value, reduced to what GraphQL can express.
type Shape struct {
	Kind Kind
	// Name is a scalar's name, or a type's preferred name.
	Name        string
	Description string
	// Remark is what a scalar cannot say by its type, for the field's description.
	Remark string
	// Loss says what the shape leaves out. It becomes a note if the shape is used.
	Loss string

	Values     []EnumValue
	Item       Use // of a list or a map
	Properties []*Property
	// Open is set for an object that is said to have other properties too.
	Open   bool
	Choice *Choice // of a union

	// tag is a key and a jq value that the service needs in an input, and that the client does not give.
	tag []string
}

// Use is a shape in one place.
type Use struct {
	*Shape
	Nullable bool
}

// EnumValue is a value's name in GraphQL, and its string in JSON.
type EnumValue struct{ Name, Wire string }

// Property is a member of an object.
type Property struct {
	Use
	// Key is the property's name in JSON, and Field its name in GraphQL.
	Key, Field string
	Required   bool
	// AlwaysInOutput is set when the service always sends a property that is not required.
	AlwaysInOutput bool
	Annotations
}

// Annotations say more of a property or an argument than its type does.
type Annotations struct {
	// Doc is its description, and Default what the service assumes when it is left out.
	Doc                             string
	Default                         value.Value
	ReadOnly, WriteOnly, Deprecated bool
}

// Choice says which object a union's value is.
type Choice struct {
	// Key is the property whose value, the tag, names the member.
	Key     string
	Members []Member
	// Tests are tried in order on a value whose tag is missing or unknown, or belongs to several members.
	Tests []Test
	// Base is the object that the members extend, if they do. It stands for every other value.
	Base *Shape
}

// Member is one object of a union.
type Member struct {
	*Shape
	Tags []string
}

// Test is a jq condition under which a value is that member.
type Test struct {
	Condition string
	Member    *Shape
}

// The custom scalars.
const (
	JSON   = "JSON"
	Int64  = "Int64"
	UInt64 = "UInt64"
)

// Named returns the shape of a scalar.
func Named(scalar string) *Shape { return &Shape{Name: scalar} }

// Anything returns the shape of any JSON. If there is a reason why no other shape fits, it becomes a note.
func Anything(why string) *Shape {
	s := Named(JSON)
	if why != "" {
		s.Loss = "is JSON, as " + why
	}
	return s
}

// NewEnum returns an enum of strings. A value that GraphQL forbids gets another name.
func NewEnum(name string, values []string) *Shape {
	result, taken := &Shape{Kind: Enum, Name: name}, naming.Set{}
	for _, wire := range values {
		taken[wire] = true
	}
	for _, wire := range values {
		name := naming.EnumValue(wire)
		if name != wire {
			name = taken.Claim(name)
		}
		result.Values = append(result.Values, EnumValue{name, wire})
	}
	return result
}

// FieldName returns the GraphQL name for a property or a parameter: in camelCase, unless keep is set.
func FieldName(key string, keep bool) string {
	if keep && naming.IsName(key) {
		return key
	}
	return cmp.Or(naming.Camel(key), "field")
}

// NameFields gives each property a field. One whose key is already that field's name is sure to keep it.
func NameFields(properties []*Property, keep bool) {
	taken := naming.Set{}
	for _, p := range properties {
		if p.Field = FieldName(p.Key, keep); p.Field == p.Key {
			taken[p.Field] = true
		}
	}
	for _, p := range properties {
		if p.Field != p.Key && naming.IsName(p.Key) {
			p.Field = taken.Claim(p.Field, p.Key)
		} else if p.Field != p.Key {
			p.Field = taken.Claim(p.Field)
		}
	}
}

// InInput returns the property's use, which is nullable too where it may be left out.
func (p *Property) InInput() Use { return Use{p.Shape, p.Nullable || !p.Required} }

func (p *Property) inOutput() Use {
	return Use{p.Shape, p.Nullable || !p.Required && !p.AlwaysInOutput}
}

// entry returns the properties of a map's entries. GraphQL has no maps, so a map becomes a list of them.
func (s *Shape) entry() []*Property {
	return []*Property{
		{Key: "key", Field: "key", Required: true, Use: Use{Shape: Named("String")}},
		{Key: "value", Field: "value", Required: true, Use: s.Item},
	}
}

func (u Use) wrap(name string) string {
	if u.Nullable {
		return name
	}
	return name + "!"
}

// nullSafe skips the filter for null, on which it would fail.
func (u Use) nullSafe(filter string) string {
	if filter == "" || !u.Nullable || u.Kind == Enum {
		return filter
	}
	return "if . then " + filter + " end"
}

// translation returns a filter that replaces the enum values that have two names, and lets all else pass.
func (s *Shape) translation(pair func(EnumValue) (from, to string)) string {
	var pairs []string
	for _, v := range s.Values {
		if from, to := pair(v); from != to {
			pairs = append(pairs, from, jq.Quote(to))
		}
	}
	if pairs == nil {
		return ""
	}
	return jq.Object(pairs) + "[strings] // ."
}
