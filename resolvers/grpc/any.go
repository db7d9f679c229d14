package grpc

import (
	"encoding/base64"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/mainstay/mainstay/internal/value"
)

// registry holds the message types of a service, any of which an Any may contain.
type registry struct {
	*dynamicpb.Types
	// protoNames is set when members take the .proto file's names, and not lowerCamel ones.
	protoNames bool
	// unknown is the URL of a type that an Any held and the registry lacks, until that has been logged.
	unknown atomic.Pointer[string]

	mu    sync.Mutex
	known map[protoreflect.FullName]*message
}

func newRegistry(types *dynamicpb.Types, protoNames bool) *registry {
	return &registry{Types: types, protoNames: protoNames, known: map[protoreflect.FullName]*message{}}
}

func (r *registry) message(descriptor protoreflect.MessageDescriptor) *message {
	r.mu.Lock()
	defer r.mu.Unlock()
	return newMessage(descriptor, r.protoNames, r.known)
}

// any writes a google.protobuf.Any: "@type", and then the members of what it holds, or its
// "value" if that has a JSON form of its own. protojson would copy all the rest at each level
// of nesting, and count no depth across them.
func (t *transcoder) any(m *message, wire []byte, depth int) {
	base := len(t.records)
	t.scan(m, wire)
	urls, contents := split(t.records[base:], m.fields[0])
	url, content := last(urls), last(contents)
	t.records = t.records[:base]

	object := t.out.Begin(value.Object)
	defer t.end(object)
	if len(url) == 0 && len(content) == 0 {
		return
	}
	if len(url) == 0 || !utf8.Valid(url) {
		t.err = errMalformed
		return
	}
	t.out.Key([]byte(`"@type"`))
	t.out.String(url)
	held, err := t.types.FindMessageByURL(string(url))
	if err != nil { // services add types at any time, and the rest of the reply is still good
		t.out.Key([]byte(`"@base64"`))
		t.text = base64.StdEncoding.AppendEncode(t.text[:0], content)
		t.out.String(t.text)
		t.types.unknown.Store(new(string(url)))
	} else if inner := t.types.message(held.Descriptor()); inner.wellKnown {
		t.out.Key([]byte(`"value"`))
		t.message(inner, content, depth+1)
	} else {
		t.members(inner, content, depth+1)
	}
}
