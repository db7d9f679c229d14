package codec_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/google/go-cmp/cmp"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/typed/codec"
)

type node struct {
	Name  string
	Size  *int
	Links []*node

	OwnerID string            `json:"ownerId"`
	Labels  map[string]string // like OwnerID, not in the schema
	Hash    string            `json:"-"`
	token   string
	mu      sync.Mutex
}

// nodes describes node as generated code would, and returns a decoder for it.
func nodes(more ...func(codec.Object[*node])) (codec.Object[*node], codec.Decoder) {
	o := codec.NewObject[*node](&codec.Models{}, "Node")
	codec.Field(o, "name", "Name", codec.String[string](), func(n *node) *string { return &n.Name })
	codec.Field(o, "size", "Size", codec.Pointer(codec.Int[int]()), func(n *node) **int { return &n.Size })
	codec.Field(o, "links", "Links", codec.NullableList(o.Type), func(n *node) *[]*node { return &n.Links })
	for _, bind := range more {
		bind(o)
	}
	fields := map[string]*schema.Field{}
	for _, name := range []string{"name", "size", "links"} {
		fields[name] = &schema.Field{Def: &ast.FieldDefinition{Name: name}}
	}
	return o, codec.Decoder{Schema: &schema.Schema{Objects: map[string]*schema.Object{"Node": {Fields: fields}}}, Origins: &codec.Origins{}}
}

func jsonOf(t *testing.T, o codec.Object[*node], n *node) []byte {
	t.Helper()
	text := o.Encode(codec.Encoder{}, n).AppendJSON(nil)
	if _, err := value.Parse(text); err != nil {
		t.Fatalf("%v: %.200s", err, text)
	}
	return text
}

func randomTree(random *rand.Rand, depth int) *node {
	n := &node{Name: string(rune(random.IntN(0x3000))), OwnerID: fmt.Sprint(random.IntN(3))}
	if random.IntN(2) == 0 {
		n.Size, n.Labels = new(int(random.Uint64())), map[string]string{"a": n.Name}
	}
	for range random.IntN(depth + 1) {
		child := randomTree(random, depth-1)
		n.Links = append(n.Links, child, nil, child)
	}
	return n
}

func TestModelsComeBackFromTheirJSON(t *testing.T) {
	o, d := nodes()
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		want := randomTree(random, 3)
		got, err := o.Decode(d, value.FromJSON(jsonOf(t, o, want)))
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(node{}), cmp.FilterPath(isMutex, cmp.Ignore())); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
	}
}

func isMutex(p cmp.Path) bool { return p.Last().String() == ".mu" }

func TestWhatJSONCannotCarryIsMarkedAndKeptOut(t *testing.T) {
	o, d := nodes()
	locked := &node{}
	locked.mu.Lock()
	if codec.Incomplete(jsonOf(t, o, locked)) || codec.Incomplete(jsonOf(t, o, &node{Name: `"__incomplete":true`})) {
		t.Error("a whole model is marked")
	}
	for _, n := range []*node{{token: "hunter2"}, {Hash: "hunter2"}, {Links: []*node{{token: "hunter2"}}}} {
		text := jsonOf(t, o, n)
		if _, err := o.Decode(d, value.FromJSON(text)); err == nil || !codec.Incomplete(text) || strings.Contains(string(text), "hunter2") {
			t.Errorf("%s decoded with %v", text, err)
		}
	}
}

func TestJSONOfAnyGraphIsBounded(t *testing.T) {
	clique := make([]*node, 60)
	for i := range clique {
		clique[i] = &node{Links: clique}
	}
	doubling, chain := &node{}, &node{}
	for range 60 {
		doubling = &node{Links: []*node{doubling, doubling}}
	}
	for range 100_000 {
		chain = &node{Links: []*node{chain}}
	}
	plain, _ := nodes()
	endless, _ := nodes(func(o codec.Object[*node]) {
		codec.Method(o, "next", codec.List(o.Type), func(*node) ([]*node, bool, error) { return []*node{{}, {}, {}}, true, nil })
	})
	for name, text := range map[string][]byte{
		"clique": jsonOf(t, plain, clique[0]), "doubling": jsonOf(t, plain, doubling),
		"chain": jsonOf(t, plain, chain), "endless": jsonOf(t, endless, &node{}),
	} {
		if len(text) > 2<<20 || !codec.Incomplete(text) {
			t.Errorf("%s: %d bytes, incomplete: %t", name, len(text), codec.Incomplete(text))
		}
	}
}

func TestExtrasTakeAnyStyleOfKey(t *testing.T) {
	o, d := nodes()
	for reply, want := range map[string]string{`{"ownerId": "a"}`: "a", `{"owner_id": 12345678901234567890}`: "12345678901234567890", `{"OwnerID": null}`: ""} {
		if n, err := o.Decode(d, value.FromJSON([]byte(reply))); err != nil || n.OwnerID != want {
			t.Errorf("%s: %+v, %v", reply, n, err)
		}
	}
	// A null key must not come out as "", which would make a call for it.
	n, _ := o.Decode(d, value.FromJSON([]byte(`{"ownerId": null}`)))
	if key := o.Encode(codec.Encoder{Origins: d.Origins}, n).Get("ownerId"); !key.IsNull() {
		t.Errorf("the key is %s", key)
	}
}

func TestWrongTypesAreNamed(t *testing.T) {
	o, d := nodes()
	for reply, want := range map[string]string{
		`[]`:                             "expected an object, found a list",
		`{"links": [{"links": 1}]}`:      "links.0.links: expected a list, found a number",
		`{"links": [{}, {"size": 1.5}]}`: "links.1.size: ",
		`{"name": true}`:                 "name: ",
		`{"size": "12"}`:                 "size: ",
		`{"Labels": 3}`:                  "Labels: ",
	} {
		if _, err := o.Decode(d, value.FromJSON([]byte(reply))); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: %v", reply, err)
		}
	}
}

func TestFaultyGoValuesFailAlone(t *testing.T) {
	writing := func(text string) value.Value {
		return codec.Scalar(func(int) graphql.Marshaler {
			return graphql.WriterFunc(func(w io.Writer) { _, _ = io.WriteString(w, text[:1]+text[1:]) })
		}, graphql.UnmarshalInt).Encode(codec.Encoder{}, 0)
	}
	o, _ := nodes(func(o codec.Object[*node]) {
		codec.Method(o, "first", codec.String[string](), func(n *node) (string, bool, error) { return n.Links[0].Name, true, nil })
	})
	for name, v := range map[string]value.Value{
		"not JSON":          writing(`{"a":`),
		"marshaler's panic": writing(""),
		"method's panic":    o.Encode(codec.Encoder{}, &node{}).Get("first"),
		"unbound constant":  codec.Enum(map[string]int{"A": 1}).Encode(codec.Encoder{}, 2),
		"unknown member":    codec.NewAbstract[any]("Union").Encode(codec.Encoder{}, 1),
		"NaN":               codec.Float().Encode(codec.Encoder{}, math.NaN()),
	} {
		if v.Err() == nil || !resolvers.AsError(v.Err()).Code.IsOutage() {
			t.Errorf("%s: %s, %v", name, v, v.Err())
		}
	}
}

// Whatever a service sends, decoding fails or gives a model whose JSON is valid.
func FuzzDecode(f *testing.F) {
	f.Add(`{"name": "a", "size": 1, "links": [null, {"owner_id": 3, "x": [1]}], "labels": {"a": "b"}}`)
	f.Fuzz(func(t *testing.T, reply string) {
		o, d := nodes()
		v, err := value.Parse([]byte(reply))
		if err != nil {
			return
		}
		if n, err := o.Decode(d, v); err == nil && !json.Valid(o.Encode(codec.Encoder{Origins: d.Origins}, n).AppendJSON(nil)) {
			t.Errorf("%s came out invalid", reply)
		}
	})
}
