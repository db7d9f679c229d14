package document_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"

	"github.com/mainstay/mainstay/graph/document"
	"github.com/mainstay/mainstay/internal/config"
)

var schema = gqlparser.MustLoadSchema(&ast.Source{Input: `
	directive @stream(if: Boolean! = true, label: String, initialCount: Int! = 0) on FIELD
	type Query { pet: Pet, pets: [Pet], secret(n: Int): Int }
	interface Pet { name: String, nick: String, age(in: Int): Int, friend: Pet }
	type Dog implements Pet { name: String, nick: String, age(in: Int): Int, friend: Pet }
	type Cat implements Pet { name: String, nick: String, age(in: Int): Int, friend: Pet }
`})

var reader = document.Reader{Schema: schema, Limits: config.DefaultLimits(), Introspection: true}

func repeat(n int, format string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.NewReplacer("#", fmt.Sprint(i), "+", fmt.Sprint(i+1)).Replace(format))
	}
	return b.String()
}

// costly holds small documents that take seconds or gigabytes in a plain validator, and what each gets here.
var costly = map[string]struct{ query, refusal string }{
	"nested fragments":      {"{" + repeat(500, "...{secret ") + repeat(501, "}"), "limits.depth"},
	"repeated field":        {"{" + repeat(2000, "pet{name} ") + "}", ""},
	"conflicting arguments": {"{" + repeat(1000, "secret(n:#) ") + "}", "differing arguments"},
	"doubling fragments":    {"{...f0}" + repeat(30, "fragment f# on Query{...f+ ...f+}") + "fragment f30 on Query{secret}", "limits.fields"},
	"chained fragments":     {"{...f0}" + repeat(3000, "fragment f# on Query{...f+}") + "fragment f3000 on Query{secret}", "limits.depth"},
	"many operations":       {repeat(3000, "query q#{...f}") + "fragment f on Query{" + repeat(3000, "secret ") + "}", "limits.fields"},
	"forking interfaces": {"{pet{...f0}}" + repeat(30, "fragment f# on Pet{...on Dog{friend{name}} ...on Cat{friend{name}} friend{...f+}}") +
		"fragment f30 on Pet{name}", "limits.fields"},
	"deep fields":      {"{pet{" + repeat(40, "friend{") + "name" + repeat(42, "}"), "limits.depth"},
	"many aliases":     {"{" + repeat(5001, "a#:secret ") + "}", "limits.aliases"},
	"many tokens":      {"{" + repeat(50_001, "secret ") + "}", "limits.tokens"},
	"unknown fields":   {"{" + repeat(10_000, "secret# ") + "}", `Cannot query field "secret0"`},
	"long name":        {"{" + strings.Repeat("secret", 300_000) + "}", "name is longer"},
	"many variables":   {"query(" + repeat(10_000, "$v#:Int ") + "){secret}", "limits.aliases"},
	"repeated literal": {"{" + repeat(100, "a#:pet{...f} ") + `} fragment f on Pet{age(in:"` + strings.Repeat("x", 1<<20) + `")}`, "arguments expand"},
	"many deferred":    {"{pets{" + repeat(257, "...@defer{name} ") + "}}", "256 deferred fragments"},
	"long label":       {`{pets{...@defer(label:"` + strings.Repeat("x", 256) + `"){name}}}`, "name is longer"},
	"cycle":            {"{...a} fragment a on Query{...b} fragment b on Query{...a}", "within itself"},
}

func TestCostlyDocuments(t *testing.T) {
	for name, c := range costly {
		_, errs := reader.Read(c.query)
		switch {
		case c.refusal == "" && errs == nil:
		case c.refusal == "" || errs == nil || !strings.Contains(errs[0].Message, c.refusal) || len(errs) > 20:
			t.Errorf("%s: got %d errors, %.200v; want %q", name, len(errs), errs, c.refusal)
		}
	}
}

func BenchmarkCostlyDocuments(b *testing.B) {
	for name, c := range costly {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = reader.Read(c.query)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	for query, want := range map[string]string{
		"":                                "GRAPHQL_VALIDATION_FAILED [] The document has no operation.",
		"{pet{":                           "GRAPHQL_PARSE_FAILED [1:6] Expected Name, found <EOF>",
		"{\r\n  secrt\r\n}":               `GRAPHQL_VALIDATION_FAILED [2:3] Cannot query field "secrt" on type "Query". Did you mean "secret" or "pet"?`,
		"{secret(n:1e999)}":               `GRAPHQL_VALIDATION_FAILED [1:11] Invalid argument "n": expected Int but got 1e999.`,
		`query($n:Int="1"){secret(n:$n)}`: `GRAPHQL_VALIDATION_FAILED [1:15] Invalid default of "$n": expected Int (a whole number of 32 bits) but got "1".`,
		"{pet @stream{name}}":             `GRAPHQL_VALIDATION_FAILED [1:7] @stream cannot be used on "pet", which is not a list.`,
	} {
		_, errs := reader.Read(query)
		if len(errs) != 1 {
			t.Fatalf("%q: got %v", query, errs)
		}
		if got := fmt.Sprint(errs[0].Extensions["code"], " ", errs[0].Locations, " ", errs[0].Message); got != want {
			t.Errorf("%q:\n got %s\nwant %s", query, got, want)
		}
	}
}

func TestWithoutIntrospectionNothingIsSuggested(t *testing.T) {
	discreet := reader
	discreet.Introspection = false
	for _, query := range []string{
		"{secrt}", "{secret(m:1)}", "{pet{...on Dogg{name}}}", "{pet}", "{__schema{description}}", `{...{t:__type(name:"Dog"){name}}}`,
	} {
		if _, errs := discreet.Read(query); errs == nil || strings.Contains(errs.Error(), "Did you mean") {
			t.Errorf("%s: got %v", query, errs)
		}
	}
	if _, errs := discreet.Read("{__typename}"); errs != nil {
		t.Error(errs)
	}
}

// The merge rule must agree with the spec's pairwise one, which gqlparser implements.
func TestMergeRuleAgreesWithTheSpec(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	var selection func(depth int) string
	selection = func(depth int) string {
		set := "{"
		for range 1 + random.IntN(2) {
			switch n := random.IntN(5); {
			case depth > 0 && n < 2:
				set += "...on Pet{...on " + pick("Dog", "Cat", "Pet") + selection(depth-1) + "}"
			case depth > 0 && n < 4:
				set += "friend" + selection(depth-1)
			default:
				set += pick("name ", "name ", "name:nick ", "age(in:1) ", "age(in:2) ", "nick:age ", "nick ")
			}
		}
		return set + "}"
	}
	conflicts := 0
	for range 3000 {
		query := "{pet" + selection(4) + "}"
		parsed, _ := parser.ParseQuery(&ast.Source{Input: query})
		want := validator.ValidateWithRules(schema, parsed, nil)
		if _, got := reader.Read(query); (got == nil) != (want == nil) {
			t.Fatalf("%s:\n got %v\nwant %v", query, got, want)
		}
		conflicts += min(len(want), 1)
	}
	if conflicts < 300 || conflicts > 2700 {
		t.Errorf("%d of 3000 documents conflict, so one side is hardly tested", conflicts)
	}
}
