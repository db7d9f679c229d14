package subgraph_test

import (
	"math/rand/v2"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/subgraph"
	"github.com/mainstay/mainstay/internal/value"
)

// Whatever a client sends, a key that is read has its own fields, with their types, and nothing else.
func TestReadKeepsOnlyTheKey(t *testing.T) {
	s := gqlparser.MustLoadSchema(&ast.Source{Input: `type Query { id: ID! parts: [Part!] other: Int } type Part { n: Int! other: Int }`})
	key, err := subgraph.ParseKey(s, s.Query, "id parts { n }")
	if err != nil {
		t.Fatal(err)
	}
	// Each is a member as it is sent, and as it is read. "" means that it is refused.
	ids := [][2]string{{`"id":"a",`, `"a"`}, {`"id":7,`, `"7"`}, {`"id":null,`, ""}, {`"id":[1],`, ""}, {`"id":{"id":1},`, ""}, {``, ""}}
	parts := [][2]string{{`{"n":1}`, `{"n":1}`}, {`{"other":2,"n":3}`, `{"n":3}`}, {`{"n":4.0}`, `{"n":4}`}, {`{"n":"x"}`, ""}, {`{}`, ""}, {`null`, ""}, {`[]`, ""}}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		id := ids[random.IntN(len(ids))]
		sent, read, valid := "", "", id[1] != ""
		for i := range random.IntN(3) {
			if i > 0 {
				sent, read = sent+",", read+","
			}
			part := parts[random.IntN(len(parts))]
			sent, read, valid = sent+part[0], read+part[1], valid && part[1] != ""
		}
		representation := `{"other":1,` + id[0] + `"parts":[` + sent + `]}`
		got, err := key.Read(s, value.FromJSON([]byte(representation)))
		if (err == nil) != valid || valid && got.String() != `{"id":`+id[1]+`,"parts":[`+read+`]}` {
			t.Fatalf("%s gave %s, %v", representation, got, err)
		}
	}
}
