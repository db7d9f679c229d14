package proto

import (
	"cmp"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/naming"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/shape"
	"github.com/mainstay/mainstay/internal/protofile"
)

// shapes finds the shapes of messages, in the JSON that @grpc reads and writes.
type shapes struct {
	known map[protoreflect.FullName]*shape.Shape
	// protoNames is set when replies have the .proto file's own keys, under `keys: snake_case`.
	protoNames bool
}

var scalars = map[protoreflect.Kind]string{
	protoreflect.BoolKind: "Boolean", protoreflect.StringKind: "String", protoreflect.BytesKind: "String",
	protoreflect.FloatKind: "Float", protoreflect.DoubleKind: "Float",
	protoreflect.Int32Kind: "Int", protoreflect.Sint32Kind: "Int", protoreflect.Sfixed32Kind: "Int",
	protoreflect.Uint32Kind: shape.Int64, protoreflect.Fixed32Kind: shape.Int64,
	protoreflect.Int64Kind: shape.Int64, protoreflect.Sint64Kind: shape.Int64, protoreflect.Sfixed64Kind: shape.Int64,
	protoreflect.Uint64Kind: shape.UInt64, protoreflect.Fixed64Kind: shape.UInt64,
}

// textForms describes the well-known messages that are strings.
var textForms = map[protoreflect.Name]string{
	"Timestamp": "A time, as in `2030-01-02T03:04:05Z`.",
	"Duration":  "Seconds, as in `1.5s`.",
	"FieldMask": "Paths with commas between them, as in `name,address.postalCode`.",
}

func (s *shapes) message(m protoreflect.MessageDescriptor) shape.Use {
	switch isWellKnown := protofile.IsWellKnown(m); {
	case isWellKnown && textForms[m.Name()] != "":
		return shape.Use{Shape: &shape.Shape{Name: "String", Remark: textForms[m.Name()]}}
	case isWellKnown && m.Fields().Len() == 1 && m.Fields().Get(0).Name() == "value": // a wrapper, such as Int32Value
		return s.single(m.Fields().Get(0))
	case isWellKnown:
		return shape.Use{Shape: shape.Anything(""), Nullable: m.Name() == "Value"}
	case s.known[m.FullName()] != nil:
		return shape.Use{Shape: s.known[m.FullName()]}
	}
	object := &shape.Shape{Kind: shape.Object, Name: typeName(m), Description: comment(m)}
	s.known[m.FullName()] = object
	var properties []*shape.Property
	for i := range m.Fields().Len() {
		properties = append(properties, s.property(m.Fields().Get(i)))
	}
	shape.NameFields(properties, false)
	object.Properties = properties
	return shape.Use{Shape: object}
}

func (s *shapes) property(field protoreflect.FieldDescriptor) *shape.Property {
	options, _ := field.Options().(*descriptorpb.FieldOptions)
	p := &shape.Property{
		Key: field.JSONName(), Required: field.Cardinality() == protoreflect.Required, AlwaysInOutput: !field.HasPresence(),
		Annotations: shape.Annotations{Doc: comment(field), Deprecated: options.GetDeprecated()},
	}
	if s.protoNames {
		p.Key = string(field.Name())
	}
	switch {
	case field.IsMap():
		p.Shape = &shape.Shape{Kind: shape.Map, Name: typeName(field.Message()), Item: s.single(field.MapValue())}
	case field.IsList():
		p.Shape = &shape.Shape{Kind: shape.List, Item: s.single(field)}
	default:
		p.Use = s.single(field)
	}
	if oneof := field.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
		p.Doc = shape.Sentences(p.Doc, "At most one field of `"+string(oneof.Name())+"` is set.")
	}
	return p
}

// single returns the shape of one of a field's values.
func (s *shapes) single(field protoreflect.FieldDescriptor) shape.Use {
	switch enum := field.Enum(); {
	case field.Message() != nil:
		return s.message(field.Message())
	case field.Kind() == protoreflect.BytesKind:
		return shape.Use{Shape: &shape.Shape{Name: "String", Remark: "In base64."}}
	case enum == nil:
		return shape.Use{Shape: shape.Named(scalars[field.Kind()])}
	case enum.FullName() == "google.protobuf.NullValue":
		return shape.Use{Shape: shape.Anything(""), Nullable: true}
	case s.known[enum.FullName()] == nil:
		var values []string
		for i := range enum.Values().Len() {
			values = append(values, string(enum.Values().Get(i).Name()))
		}
		s.known[enum.FullName()] = shape.NewEnum(typeName(enum), values)
		s.known[enum.FullName()].Description = comment(enum)
	}
	return shape.Use{Shape: s.known[field.Enum().FullName()]}
}

// typeName names shop.v1.Order.Line "OrderLine".
func typeName(d protoreflect.Descriptor) string {
	return naming.Type(strings.TrimPrefix(string(d.FullName()), string(d.ParentFile().Package())+"."))
}

// comment returns the comment above a declaration, or else the one after it.
func comment(d protoreflect.Descriptor) string {
	if m, isMethod := d.(method); isMethod {
		d = m.MethodDescriptor
	}
	at := d.ParentFile().SourceLocations().ByDescriptor(d)
	return strings.TrimSpace(strings.ReplaceAll(cmp.Or(at.LeadingComments, at.TrailingComments), "\n ", "\n"))
}
