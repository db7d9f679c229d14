package grpc

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/mainstay/mainstay/internal/value"
)

const maxDepth = 100

var (
	errTooLarge  = errors.New("the message is too large as JSON")
	errTooDeep   = errors.New("the message nests too deeply")
	errMalformed = errors.New("the message is malformed")
)

// transcoder makes a value of a message straight from the wire. As JSON it is
// protojson's with zero values written out, except that 64-bit integers are
// numbers, so that they can fill an Int as well as an ID. Going through dynamicpb
// and protojson costs many times as much: see BenchmarkTranscode.
type transcoder struct {
	out     value.Builder
	text    []byte   // room for one scalar
	records []record // a stack, with those of the innermost message on top
	types   *registry
	// limit bounds the result, and merged, which counts the bytes that were copied to merge messages.
	limit, merged int
	err           error
}

// record is one field's value on the wire, without its tag or its length. That of a
// list of numbers may hold several.
type record struct {
	field *field
	bytes []byte
}

var transcoders = sync.Pool{New: func() any { return new(transcoder) }}

func (m *message) transcode(wire []byte, limit int, types *registry) (value.Value, error) {
	t, _ := transcoders.Get().(*transcoder)
	t.types, t.limit, t.merged, t.err = types, limit, 0, nil
	t.message(m, wire, 0)
	v, err := t.out.Finish()
	err = cmp.Or(t.err, err)
	transcoders.Put(t)
	return v, err
}

func (t *transcoder) message(m *message, wire []byte, depth int) {
	switch {
	case t.err != nil:
	case depth > maxDepth:
		t.err = errTooDeep
	case m.wrapper:
		base := len(t.records)
		t.scan(m, wire)
		t.single(m.fields[0], t.records[base:], depth)
		t.records = t.records[:base]
	case !m.wellKnown:
		object := t.out.Begin(value.Object)
		t.members(m, wire, depth)
		t.end(object)
	case m.descriptor.Name() == "Any" && len(m.fields) == 2:
		t.any(m, wire, depth)
	default:
		t.wellKnown(m, wire)
	}
}

func (t *transcoder) members(m *message, wire []byte, depth int) {
	base := len(t.records)
	t.scan(m, wire)
	rest := t.records[base:]
	for _, f := range m.fields {
		var own []record
		if own, rest = split(rest, f); len(own) > 0 || !f.optional {
			t.out.Key(f.label)
			t.field(f, own, depth)
		}
	}
	t.records = t.records[:base]
}

func (t *transcoder) end(c value.Container) {
	t.out.End(c)
	t.checkSize()
}

func (t *transcoder) checkSize() {
	if t.out.Size() > t.limit {
		t.err = errTooLarge
	}
}

func split(records []record, f *field) (own, rest []record) {
	n := 0
	for n < len(records) && records[n].field == f {
		n++
	}
	return records[:n], records[n:]
}

// scan pushes a message's records in the order of its fields. It skips unknown ones.
func (t *transcoder) scan(m *message, wire []byte) {
	base := len(t.records)
	var chosen []*field // the member of each oneof that came last
	for len(wire) > 0 && t.err == nil {
		number, kind, n := protowire.ConsumeTag(wire)
		if n < 0 {
			t.err = protowire.ParseError(n)
			return
		}
		var r record
		r.bytes, wire = t.consume(number, kind, wire[n:])
		f := m.numbered(number)
		if r.field = f; f == nil || kind != f.wire && (!f.packs || kind != protowire.BytesType) {
			continue
		}
		if f.oneof != nil {
			if at := slices.IndexFunc(chosen, func(other *field) bool { return other.oneof == f.oneof }); at < 0 {
				chosen = append(chosen, f)
			} else if chosen[at] != f {
				chosen[at] = f
				t.records = append(t.records, record{}) // see dropReplaced
			}
		}
		if t.records = append(t.records, r); len(t.records) > t.limit/8 {
			t.err = errTooLarge
		}
	}
	if chosen != nil {
		t.records = t.records[:base+len(dropReplaced(t.records[base:]))]
	}
	// Encoders write fields in order, and looking for disorder costs far less than a sort.
	own := t.records[base:]
	for i := 1; i < len(own); i++ {
		if own[i].field.index < own[i-1].field.index {
			slices.SortStableFunc(own, func(a, b record) int { return a.field.index - b.field.index })
			return
		}
	}
}

// dropReplaced removes what a later member of the same oneof replaced. An empty record comes before each replacement.
func dropReplaced(records []record) []record {
	var replaced []protoreflect.OneofDescriptor
	var next *field
	for i, r := range slices.Backward(records) {
		switch {
		case r.field == nil:
			if !slices.Contains(replaced, next.oneof) {
				replaced = append(replaced, next.oneof)
			}
		case slices.Contains(replaced, r.field.oneof):
			records[i].field = nil
		}
		next = r.field
	}
	return slices.DeleteFunc(records, func(r record) bool { return r.field == nil })
}

// consume cuts one value off the wire.
func (t *transcoder) consume(number protowire.Number, kind protowire.Type, wire []byte) (content, rest []byte) {
	var n int
	switch kind {
	case protowire.BytesType:
		content, n = protowire.ConsumeBytes(wire)
	case protowire.StartGroupType:
		content, n = protowire.ConsumeGroup(number, wire)
	default:
		n = protowire.ConsumeFieldValue(number, kind, wire)
		content = wire[:max(n, 0)]
	}
	if n < 0 {
		t.err = protowire.ParseError(n)
		return nil, nil
	}
	return content, wire[n:]
}

func (t *transcoder) field(f *field, records []record, depth int) {
	switch {
	case f.isMap:
		object := t.out.Begin(value.Object)
		for _, r := range records {
			t.entry(f.message, r.bytes, depth)
		}
		t.end(object)
	case f.isList:
		list := t.out.Begin(value.List)
		for _, r := range records {
			if !f.packs {
				t.value(f, r.bytes, depth)
			}
			for wire := r.bytes; f.packs && len(wire) > 0 && t.out.Size() <= t.limit; {
				var item []byte
				item, wire = t.consume(1, f.wire, wire)
				t.value(f, item, depth)
			}
		}
		t.end(list)
	default:
		t.single(f, records, depth)
	}
}

// entry writes one entry of a map. Of two with one key the last counts, in JSON as on the wire.
func (t *transcoder) entry(m *message, wire []byte, depth int) {
	base := len(t.records)
	t.scan(m, wire)
	keys, values := split(t.records[base:], m.fields[0])
	switch f, key := m.fields[0], last(keys); {
	case f.kind != protoreflect.StringKind:
		t.text = append(appendScalar(append(t.text[:0], '"'), f, key), '"')
	case utf8.Valid(key):
		t.text = value.AppendString(t.text[:0], string(key))
	default:
		t.err, t.text = value.ErrText, append(t.text[:0], `""`...)
	}
	t.out.Key(t.text)
	t.single(m.fields[1], values, depth)
	t.records = t.records[:base]
}

// last returns the value that counts of a field's records. With none, nil reads as its zero.
func last(records []record) []byte {
	if len(records) == 0 {
		return nil
	}
	return records[len(records)-1].bytes
}

// single writes a field that is not repeated. Of several records the last counts, except that messages merge.
func (t *transcoder) single(f *field, records []record, depth int) {
	content := last(records)
	if len(records) > 1 && f.message != nil {
		content = nil
		for _, part := range records {
			content = append(content, part.bytes...)
		}
		if t.merged += len(content); t.merged > 4*t.limit {
			t.err = errTooLarge
		}
	}
	t.value(f, content, depth)
}

func (t *transcoder) value(f *field, content []byte, depth int) {
	switch {
	case f.message != nil:
		t.message(f.message, content, depth+1)
	case f.kind == protoreflect.StringKind:
		t.out.String(content)
	default:
		t.text = appendScalar(t.text[:0], f, content)
		t.out.JSON(t.text)
	}
}

func (t *transcoder) wellKnown(m *message, wire []byte) {
	text, ok := t.timestamp(m, wire)
	if !ok {
		text, t.err = standardJSON(m.descriptor, wire, t.types.Types, maxDepth)
	}
	t.out.JSON(text)
	t.checkSize()
}

// timestamp writes a valid Timestamp, of which rows often have several, without protojson's cost.
func (t *transcoder) timestamp(m *message, wire []byte) (text []byte, ok bool) {
	if m.descriptor.Name() != "Timestamp" || len(m.fields) != 2 {
		return nil, false
	}
	base := len(t.records)
	t.scan(m, wire)
	seconds, nanos := split(t.records[base:], m.fields[0])
	t.records = t.records[:base]
	t.text, ok = appendTimestamp(t.text[:0], int64(bitsOf(protowire.VarintType, last(seconds))), int32(bitsOf(protowire.VarintType, last(nanos))))
	return t.text, ok
}

// standardJSON converts a message with protojson. The library panics on some malformed map entries.
func standardJSON(descriptor protoreflect.MessageDescriptor, wire []byte, types *dynamicpb.Types, depth int) (_ []byte, err error) {
	defer func() {
		if recover() != nil {
			err = errMalformed
		}
	}()
	decoded := dynamicpb.NewMessage(descriptor)
	if err := (proto.UnmarshalOptions{Resolver: types, RecursionLimit: depth}).Unmarshal(wire, decoded); err != nil {
		return nil, err
	}
	return protojson.MarshalOptions{Resolver: types, EmitDefaultValues: true}.Marshal(decoded)
}
