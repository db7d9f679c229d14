package grpc

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/mainstay/mainstay/internal/protofile"
	"github.com/mainstay/mainstay/internal/value"
)

// message is what [transcoder] needs to know of a message type, worked out once.
type message struct {
	descriptor protoreflect.MessageDescriptor
	fields     []*field
	byNumber   map[protowire.Number]*field
	// wrapper is set for Int32Value and its like, which are written as their one field.
	wrapper, wellKnown bool
}

type field struct {
	index  int
	number protowire.Number
	// label is the member's name as a JSON string.
	label         []byte
	kind          protoreflect.Kind
	wire          protowire.Type
	isList, isMap bool
	// packs is set for a list of numbers, of which one record can hold several.
	packs bool
	// optional is set when an absent field is null, and not its zero value.
	optional bool
	oneof    protoreflect.OneofDescriptor
	message  *message
	enum     map[int32]string // as JSON
}

// numbered returns the field of a number, or nil. Most messages count their fields from 1.
func (m *message) numbered(number protowire.Number) *field {
	if i := int(number) - 1; i < len(m.fields) && m.fields[i].number == number {
		return m.fields[i]
	}
	return m.byNumber[number]
}

func newMessage(descriptor protoreflect.MessageDescriptor, protoNames bool, known map[protoreflect.FullName]*message) *message {
	if m := known[descriptor.FullName()]; m != nil {
		return m
	}
	m := &message{descriptor: descriptor, byNumber: map[protowire.Number]*field{}, wellKnown: protofile.IsWellKnown(descriptor)}
	m.wrapper = m.wellKnown && descriptor.Fields().Len() == 1 && descriptor.Fields().Get(0).Name() == "value"
	known[descriptor.FullName()] = m
	for i := range descriptor.Fields().Len() {
		d := descriptor.Fields().Get(i)
		name := d.JSONName()
		if protoNames {
			name = string(d.Name())
		}
		f := &field{
			index: i, number: d.Number(), label: value.AppendString(nil, name), kind: d.Kind(), wire: wireType(d.Kind()),
			isList: d.IsList(), isMap: d.IsMap(), optional: d.HasPresence(), oneof: d.ContainingOneof(),
		}
		f.packs = f.isList && f.wire != protowire.BytesType && f.wire != protowire.StartGroupType
		if d.Message() != nil {
			f.message = newMessage(d.Message(), protoNames, known)
		}
		if d.Enum() != nil {
			f.enum = enumNames(d.Enum())
		}
		m.fields, m.byNumber[d.Number()] = append(m.fields, f), f
	}
	return m
}

func enumNames(enum protoreflect.EnumDescriptor) map[int32]string {
	if enum.FullName() == "google.protobuf.NullValue" {
		return map[int32]string{0: "null"}
	}
	names := map[int32]string{}
	for i := enum.Values().Len() - 1; i >= 0; i-- { // of two names for one number the first counts
		v := enum.Values().Get(i)
		names[int32(v.Number())] = `"` + string(v.Name()) + `"`
	}
	return names
}

func wireType(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	default:
		return protowire.VarintType
	}
}
