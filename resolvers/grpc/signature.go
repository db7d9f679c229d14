package grpc

import (
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// Signature is a method's two messages, with the types that an Any in them may hold.
type Signature struct {
	Input, Output protoreflect.MessageDescriptor
	Types         *dynamicpb.Types
}

// Signatures returns the methods that a service's fields call, by their paths, as in "/shop.Stock/Get".
func (p *Protos) Signatures(service string) map[string]Signature {
	signatures := map[string]Signature{}
	for field, m := range p.methods {
		if m != nil && field.Service == service {
			signatures[m.path] = Signature{m.input, m.output.descriptor, m.types.Types}
		}
	}
	return signatures
}
