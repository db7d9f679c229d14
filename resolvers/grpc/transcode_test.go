package grpc

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/mainstay/mainstay/internal/protoserve"
	"github.com/mainstay/mainstay/internal/value"
)

const everyKind = `syntax = "proto3";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/any.proto";
enum Colour { NONE = 0; RED = 1; }
message All {
  string display_name = 1; bytes raw = 2; bool yes = 3; Colour colour = 4;
  int32 i32 = 5; int64 i64 = 6; uint32 u32 = 7; uint64 u64 = 8; sint32 s32 = 9; sint64 s64 = 10;
  fixed32 f32 = 11; sfixed64 sf64 = 12; float single = 13; double twice = 14; optional int32 maybe = 15;
  All child = 16; repeated All children = 17; repeated sint64 numbers = 18; repeated string tags = 19;
  map<string, All> by_name = 20; map<int32, bool> by_number = 21;
  oneof choice { All left = 22; int32 right = 23; }
  google.protobuf.Timestamp at = 24; google.protobuf.Int64Value boxed = 25; google.protobuf.Struct loose = 26;
  google.protobuf.Any packed = 27;
}
message Row { int32 id = 1; string title = 2; string body = 3; }
message Rows { repeated Row rows = 1; }`

var types = func() *registry {
	compiled, err := protoserve.Compile(everyKind)
	if err != nil {
		panic(err)
	}
	files := new(protoregistry.Files)
	_ = files.RegisterFile(compiled[0])
	for i := range compiled[0].Imports().Len() {
		_ = files.RegisterFile(compiled[0].Imports().Get(i).FileDescriptor)
	}
	return newRegistry(dynamicpb.NewTypes(files), false)
}()

func describe(t testing.TB, name protoreflect.FullName) *message {
	found, err := types.FindMessageByName(name)
	if err != nil {
		t.Fatal(err)
	}
	return types.message(found.Descriptor())
}

func encode(t testing.TB, m *message, text string) []byte {
	decoded := dynamicpb.NewMessage(m.descriptor)
	if err := (protojson.UnmarshalOptions{Resolver: types}).Unmarshal([]byte(text), decoded); err != nil {
		t.Fatal(err)
	}
	wire, _ := proto.Marshal(decoded)
	return wire
}

var samples = []string{
	`{}`,
	`{"displayName":"é\"\\\n\u0001","raw":"AP8=","yes":true,"colour":"RED","i32":-1,"i64":"-9223372036854775808","u32":4294967295}`,
	`{"u64":"18446744073709551615","s32":-2,"s64":"-3","f32":4,"sf64":"-5","single":0.1,"twice":1e300,"maybe":0,"colour":7}`,
	`{"single":"NaN","twice":"-Infinity","numbers":[1,-2],"tags":["","a"],"child":{"i32":1},"children":[{},{"right":0}]}`,
	`{"byName":{"":{},"a":{"yes":true}},"byNumber":{"0":false,"-4":true},"left":{"i32":2},"child":{"tags":["b"]}}`,
	`{"right":3,"at":"2020-01-02T03:04:05Z","boxed":"0","loose":{"a":[null,1]}}`,
	`{"at":"0001-01-01T00:00:00.100Z","children":[{"at":"9999-12-31T23:59:59.000001Z"},{"at":"1969-12-31T23:59:50.000000010Z"},{"at":"1970-01-01T00:00:00Z"}]}`,
	`{"packed":{"@type":"x/All","i32":1,"packed":{"@type":"x/Row","title":"t"}},"child":{"packed":{}}}`,
	`{"child":{"packed":{"@type":"x/google.protobuf.Any","value":{"@type":"x/google.protobuf.Int32Value","value":3}}}}`,
	`{"children":[{"packed":{"@type":"x/google.protobuf.Timestamp","value":"2020-01-02T03:04:05Z"}}]}`,
	`{"left":{"yes":true},"boxed":"77","byName":{"a":{"i32":9}}}`,
}

var integer = regexp.MustCompile(`^-?\d+$`)

// loosely decodes JSON with every whole number as a string, as protojson writes the 64-bit ones.
func loosely(text []byte) (any, error) {
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	var decoded any
	err := decoder.Decode(&decoded)
	var walk func(any) any
	walk = func(v any) any {
		switch v := v.(type) {
		case json.Number:
			if f, _ := v.Float64(); !integer.MatchString(string(v)) {
				return f
			}
			return string(v)
		case []any:
			for i := range v {
				v[i] = walk(v[i])
			}
		case map[string]any:
			for name := range v {
				v[name] = walk(v[name])
			}
		}
		return v
	}
	return walk(decoded), err
}

func agree(t *testing.T, m *message, wire []byte) {
	made, err := m.transcode(wire, 1<<24, types)
	text := made.AppendJSON(nil)
	got, invalid := loosely(text)
	if err == nil && invalid != nil {
		t.Fatalf("%x gives %s: %v", wire, text, invalid)
	}
	// We do not look into values that later ones replace, so we may accept more.
	standard, refused := standardJSON(m.descriptor, wire, types.Types, maxDepth/2)
	if want, _ := loosely(standard); refused == nil && (err != nil || !reflect.DeepEqual(got, want)) {
		t.Fatalf("%x\n got %s, %v\nwant %s", wire, text, err, standard)
	}
}

// Messages that follow each other on the wire merge, which exercises repeats, order and oneofs.
func TestTranscodeAgreesWithProtojson(t *testing.T) {
	m, r := describe(t, "All"), rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var wire []byte
		for range 1 + r.IntN(4) {
			wire = append(wire, encode(t, m, samples[r.IntN(len(samples))])...)
		}
		agree(t, m, wire)
	}
}

func FuzzTranscode(f *testing.F) {
	m := describe(f, "All")
	for _, sample := range samples {
		f.Add(encode(f, m, sample))
	}
	f.Fuzz(func(t *testing.T, wire []byte) { agree(t, m, wire) })
}

func TestTranscodeRefuses(t *testing.T) {
	m := describe(t, "All")
	var deep []byte
	for range maxDepth + 1 {
		deep = protowire.AppendBytes(protowire.AppendTag(nil, 16, protowire.BytesType), deep)
	}
	swelling := encode(t, m, `{"children":[`+strings.Repeat("{},", 5000)+`{}]}`)
	for wire, want := range map[string]error{
		string(deep): errTooDeep, string(swelling): errTooLarge, "\x0a\x01\xff": value.ErrText, "\x0a\x05a": protowire.ParseError(-1),
		"\xd2\x01\x06\x0a\x04\x0a\x00\x08\x30": errMalformed, // a Struct whose key comes again as a number
	} {
		if _, err := m.transcode([]byte(wire), 100_000, types); !errors.Is(err, want) {
			t.Errorf("%.20x: got %v, want %v", wire, err, want)
		}
	}
}

func TestNestedAnyCostsNoMoreThanItsSize(t *testing.T) {
	m := describe(t, "google.protobuf.Any")
	nest := func(depth, size int) []byte {
		wire := encode(t, m, `{"@type":"x/Row","body":"`+strings.Repeat("b", size)+`"}`)
		for range depth {
			url := protowire.AppendString(protowire.AppendTag(nil, 1, protowire.BytesType), "x/google.protobuf.Any")
			wire = protowire.AppendBytes(protowire.AppendTag(url, 2, protowire.BytesType), wire)
		}
		return wire
	}
	if _, err := m.transcode(nest(5000, 0), 1<<24, types); !errors.Is(err, errTooDeep) {
		t.Errorf("got %v", err)
	}
	wire := nest(maxDepth-2, 1<<20)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := m.transcode(wire, 1<<24, types)
	if runtime.ReadMemStats(&after); err != nil || after.TotalAlloc-before.TotalAlloc > 10<<20 {
		t.Errorf("1 MB took %d MB, %v", (after.TotalAlloc-before.TotalAlloc)>>20, err)
	}
}

func BenchmarkTranscode(b *testing.B) {
	m := describe(b, "Rows")
	row := fmt.Sprintf(`{"id":7,"title":%q,"body":%q}`, strings.Repeat("t", 40), strings.Repeat("b", 160))
	wire := encode(b, m, `{"rows":[`+strings.Repeat(row+",", 99)+row+`]}`)
	b.Run("direct", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			made, _ := m.transcode(wire, 1<<20, nil)
			made.Recycle()
		}
	})
	b.Run("protojson", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			_, _ = standardJSON(m.descriptor, wire, types.Types, maxDepth)
		}
	})
}
