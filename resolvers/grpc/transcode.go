package grpc

import (
	"encoding/base64"
	"errors"
	"math"
	"slices"
	"strconv"
	"sync"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/mainstay/mainstay/resolvers/value"
)

const maxDepth = 100

var (
	errTooLarge  = errors.New("the message is too large as JSON")
	errTooDeep   = errors.New("the message nests too deeply")
	errMalformed = errors.New("the message is malformed")
	errText      = errors.New("a string is not valid UTF-8")
)

// transcoder writes a message as JSON straight from the wire. The JSON is
// protojson's with zero values written out, except that 64-bit integers are
// numbers, so that they can fill an Int as well as an ID. Going through dynamicpb
// and protojson costs many times as much: see BenchmarkTranscode.
type transcoder struct {
	out     []byte
	records []record // a stack, with those of the innermost message on top
	types   *dynamicpb.Types
	limit   int
	err     error
}

// record is one field's value on the wire.
type record struct {
	field  *field
	packed bool
	number uint64
	bytes  []byte
}

var transcoders = sync.Pool{New: func() any { return new(transcoder) }}

func (m *message) transcode(wire []byte, limit int, types *dynamicpb.Types) ([]byte, error) {
	t, _ := transcoders.Get().(*transcoder)
	defer transcoders.Put(t)
	*t = transcoder{out: t.out[:0], records: t.records[:0], types: types, limit: limit}
	t.message(m, wire, 0)
	return value.Copy(t.out), t.err
}

func (t *transcoder) message(m *message, wire []byte, depth int) {
	switch {
	case t.err != nil:
		return
	case depth > maxDepth:
		t.err = errTooDeep
		return
	case m.wellKnown && !m.wrapper:
		t.wellKnown(m, wire)
		return
	}
	base := len(t.records)
	t.scan(m, wire)
	rest := t.records[base:]
	start := len(t.out)
	for _, f := range m.fields {
		var own []record
		switch own, rest = split(rest, f); {
		case m.wrapper:
			t.single(f, own, depth)
		case len(own) > 0 || !f.optional:
			t.out = append(append(t.out, ','), f.label...)
			t.field(f, own, depth)
		}
	}
	if t.records = t.records[:base]; !m.wrapper {
		t.enclose(start, '{', '}')
	}
}

// enclose puts brackets around what was written since start, each item of which follows a comma.
func (t *transcoder) enclose(start int, opening, closing byte) {
	if len(t.out) == start {
		t.out = append(t.out, opening)
	}
	t.out[start] = opening
	if t.out = append(t.out, closing); len(t.out) > t.limit {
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

// scan pushes a message's records in the order of its fields. It passes over unknown ones.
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
		r, wire = t.consume(number, kind, wire[n:])
		f := m.byNumber[number]
		if f == nil {
			continue
		}
		if r.field, r.packed = f, kind != f.wire; r.packed && (!f.isList || kind != protowire.BytesType || f.message != nil) {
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

func (t *transcoder) consume(number protowire.Number, kind protowire.Type, wire []byte) (r record, rest []byte) {
	var n int
	switch kind {
	case protowire.VarintType:
		r.number, n = protowire.ConsumeVarint(wire)
	case protowire.Fixed32Type:
		var bits uint32
		bits, n = protowire.ConsumeFixed32(wire)
		r.number = uint64(bits)
	case protowire.Fixed64Type:
		r.number, n = protowire.ConsumeFixed64(wire)
	case protowire.BytesType:
		r.bytes, n = protowire.ConsumeBytes(wire)
	case protowire.StartGroupType:
		r.bytes, n = protowire.ConsumeGroup(number, wire)
	default:
		n = protowire.ConsumeFieldValue(number, kind, wire)
	}
	if n < 0 {
		t.err = protowire.ParseError(n)
		return r, nil
	}
	return r, wire[n:]
}

func (t *transcoder) field(f *field, records []record, depth int) {
	start := len(t.out)
	switch {
	case f.isMap:
		for _, r := range records {
			t.entry(f.message, r.bytes, depth)
		}
		t.enclose(start, '{', '}')
	case f.isList:
		for _, r := range records {
			if !r.packed {
				t.out = append(t.out, ',')
				t.value(f, r, depth)
			}
			for wire := r.bytes; r.packed && len(wire) > 0 && len(t.out) <= t.limit; {
				var item record
				item, wire = t.consume(1, f.wire, wire)
				t.out = append(t.out, ',')
				t.value(f, item, depth)
			}
		}
		t.enclose(start, '[', ']')
	default:
		t.single(f, records, depth)
	}
}

// entry writes one entry of a map. Of two with one key the last counts, in JSON as on the wire.
func (t *transcoder) entry(m *message, wire []byte, depth int) {
	base := len(t.records)
	t.scan(m, wire)
	keys, values := split(t.records[base:], m.fields[0])
	quote := `"`
	if m.fields[0].kind == protoreflect.StringKind {
		quote = ""
	}
	t.out = append(append(t.out, ','), quote...)
	t.single(m.fields[0], keys, depth)
	t.out = append(append(t.out, quote...), ':')
	t.single(m.fields[1], values, depth)
	t.records = t.records[:base]
}

// single writes a field that is not repeated. Of several records the last counts, except that messages merge.
func (t *transcoder) single(f *field, records []record, depth int) {
	var r record
	if len(records) > 0 {
		r = records[len(records)-1]
	}
	if len(records) > 1 && f.message != nil {
		r.bytes = nil
		for _, part := range records {
			r.bytes = append(r.bytes, part.bytes...)
		}
	}
	t.value(f, r, depth)
}

func (t *transcoder) value(f *field, r record, depth int) {
	switch n := r.number; f.kind {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		t.message(f.message, r.bytes, depth+1)
	case protoreflect.StringKind:
		if t.out = value.AppendUTF8(t.out, r.bytes); !utf8.Valid(r.bytes) {
			t.err = errText
		}
	case protoreflect.BytesKind:
		t.out = append(base64.StdEncoding.AppendEncode(append(t.out, '"'), r.bytes), '"')
	case protoreflect.BoolKind:
		t.out = strconv.AppendBool(t.out, n != 0)
	case protoreflect.EnumKind, protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		if name, ok := f.enum[int32(n)]; ok {
			t.out = append(t.out, name...)
		} else {
			t.out = strconv.AppendInt(t.out, int64(int32(n)), 10)
		}
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		t.out = strconv.AppendInt(t.out, int64(n), 10)
	case protoreflect.Sint32Kind:
		t.out = strconv.AppendInt(t.out, protowire.DecodeZigZag(n&math.MaxUint32), 10)
	case protoreflect.Sint64Kind:
		t.out = strconv.AppendInt(t.out, protowire.DecodeZigZag(n), 10)
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		t.out = strconv.AppendUint(t.out, n&math.MaxUint32, 10)
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		t.out = strconv.AppendUint(t.out, n, 10)
	case protoreflect.FloatKind:
		t.out = appendFloat(t.out, float64(math.Float32frombits(uint32(n))), 32)
	case protoreflect.DoubleKind:
		t.out = appendFloat(t.out, math.Float64frombits(n), 64)
	}
}

func (t *transcoder) wellKnown(m *message, wire []byte) {
	var text []byte
	text, t.err = standardJSON(m.descriptor, wire, t.types, maxDepth)
	t.out = append(t.out, text...)
}

// standardJSON is protojson's way. The library panics on some malformed map entries.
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
