package coerce_test

import (
	"encoding/json"
	"math"
	"math/big"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/mainstay/mainstay/internal/coerce"
	"github.com/mainstay/mainstay/internal/value"
)

var schema = gqlparser.MustLoadSchema(&ast.Source{Input: `
	type Query { ok: Boolean }
	scalar JSON
	scalar Int64 @specifiedBy(url: "` + coerce.LongURL + `")
	scalar UInt64 @specifiedBy(url: "` + coerce.UnsignedLongURL + `")
	enum Colour { RED GREEN }
	input Filter { first: Int! = 10, colour: Colour, tags: [String!], and: Filter }
	input By @oneOf { id: ID, name: String }
`})

// variable declares $v with the given type and, if there is one, default.
func variable(t testing.TB, declaration string) ast.VariableDefinitionList {
	t.Helper()
	doc, err := parser.ParseQuery(&ast.Source{Input: "query($v: " + declaration + ") { ok }"})
	if err != nil {
		t.Fatal(err)
	}
	return doc.Operations[0].VariableDefinitions
}

// expect takes a want that starts with "!" for part of an error.
func expect(t *testing.T, input string, got value.Value, err error, want string) {
	t.Helper()
	if part, fails := strings.CutPrefix(want, "!"); fails {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("%s: got %s, %v; want an error with %q", input, got, err, part)
		}
	} else if err != nil || got.String() != want {
		t.Errorf("%s: got %s, %v; want %s", input, got, err, want)
	}
}

func TestVariables(t *testing.T) {
	for _, c := range [][3]string{
		{"Int", `1.0`, `1`},
		{"Int", `-2147483648`, `-2147483648`},
		{"Int", `3000000000`, "!32 bits"},
		{"Int", `"12"`, "!expected Int"},
		{"Int", `1.5`, "!expected Int"},
		{"Int64", `-9223372036854775808`, `-9223372036854775808`},
		{"Int64", `9223372036854775808`, "!64 bits"},
		{"Int64", `6.4e9`, `6400000000`},
		{"Int64", `"12"`, "!expected Int64"},
		{"Int64", `{"a":1}`, "!expected Int64"},
		{"UInt64", `18446744073709551615`, `18446744073709551615`},
		{"UInt64", `-1`, "!no sign"},
		{"Float", `"1.5"`, "!expected Float"},
		{"Float", `"NaN"`, "!expected Float"},
		{"Float", `1e999`, "!expected Float"},
		{"String", `12`, "!expected String"},
		{"ID", `9007199254740993`, `"9007199254740993"`},
		{"ID", `1.5`, "!expected ID"},
		{"Boolean", `0`, "!expected Boolean"},
		{"Colour", `"RED"`, `"RED"`},
		{"Colour", `"red"`, "!expected Colour"},
		{"[[Int]]", `1`, `[[1]]`},
		{"[Int!]", `[1,null]`, "!$v[1]: expected Int!"},
		{"Int! = 3", `null`, "!expected Int!"},
		{"JSON", `{"b": [1e999], "a": null}`, `{"b":[1e999],"a":null}`},
		{"Filter", `{"tags":"x","colour":null}`, `{"first":10,"colour":null,"tags":["x"]}`},
		{"Filter", `{"and":{"tags":[1]}}`, "!$v.and.tags[0]: expected String"},
		{"Filter", `{"frist":1}`, `!Filter has no field "frist"`},
		{"Filter", strings.Repeat(`{"and":`, 200) + "null" + strings.Repeat("}", 200), "!deeper than"},
		{"By", `{"id":1}`, `{"id":"1"}`},
		{"By", `{"id":1,"name":"x"}`, "!exactly one"},
		{"By", `{"id":null}`, "!exactly one"},
		{"By", `{}`, "!exactly one"},
	} {
		got, _, err := coerce.Variables(schema, variable(t, c[0]), value.FromJSON([]byte(`{"v":`+c[1]+`}`)), 0)
		expect(t, c[0]+" "+c[1], got.Get("v"), err, c[2])
	}
}

func TestResultsMaySpellNumbersAsStrings(t *testing.T) {
	for _, c := range [][3]string{
		{"Float", `"-0.0025"`, `-0.0025`},
		{"Float", `"1e3"`, `1e3`},
		{"Int", `"12"`, `12`},
		{"Int", `"\u00312.0"`, `12`},
		{"Int64", `"9007199254740993"`, `9007199254740993`},
		{"UInt64", `"18446744073709551615"`, `18446744073709551615`},
		{"Int", `"1.5"`}, {"Int", `"1.00000000000000001"`}, {"Int", `"1e-999"`}, {"Int", `"3000000000"`}, {"Int", `"007"`},
		{"Int64", `"9007199254740993.0"`}, {"UInt64", `"-1.0"`}, {"Boolean", `"true"`},
		{"Float", `""`}, {"Float", `" 1"`}, {"Float", `"1\n"`}, {"Float", `"NaN"`}, {"Float", `"1e999"`}, {"Float", `"0x10"`}, {"Float", `"1,5"`},
	} {
		got, ok := coerce.Leaf(schema.Types[c[0]]).Append(nil, value.FromJSON([]byte(c[1])))
		if string(got) != c[2] || ok != (c[2] != "") {
			t.Errorf("%s as %s: got %q, %t; want %q", c[1], c[0], got, ok, c[2])
		}
	}
}

func TestOmittedVariables(t *testing.T) {
	for declaration, want := range map[string]string{"Int": `{}`, "Int = 3": `{"v":3}`, "Int = null": `{"v":null}`, "Int!": "!$v: a value of type Int! is required"} {
		got, _, err := coerce.Variables(schema, variable(t, declaration), value.Value{}, 0)
		expect(t, declaration, got, err, want)
	}
}

func TestLiterals(t *testing.T) {
	for declaration, want := range map[string]string{
		`[Int] = []`:                   `[]`,
		`[Int] = 1`:                    `[1]`,
		`Int = 1.0`:                    "!expected Int",
		`Int = 3000000000`:             "!32 bits",
		`Float = 1e999`:                "!expected Float",
		`ID = 123456789012345678901`:   `"123456789012345678901"`,
		`Colour = "RED"`:               "!without quotes",
		`String = RED`:                 "!expected String",
		`String = """ a "b" """`:       `" a \"b\" "`,
		`JSON = {a: [RED, 1.50, "x"]}`: `{"a":["RED",1.50,"x"]}`,
	} {
		def := variable(t, declaration)[0]
		got, err := coerce.Literal(schema, def.Type, def.DefaultValue, value.Value{})
		expect(t, declaration, got, err, want)
	}
}

// isExact reports whether a JSON number lost nothing when it was decoded.
func isExact(text []byte, decoded float64) bool {
	mantissa, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(string(text))), "e")
	if decoded == 0 {
		return strings.Trim(mantissa, "-0.") == ""
	}
	exact, ok := new(big.Rat).SetString(strings.TrimSpace(string(text)))
	return ok && exact.IsInt()
}

// FuzzVariables checks the built-in scalars against what encoding/json decodes,
// and that whatever is accepted is canonical: coercing it again changes nothing.
func FuzzVariables(f *testing.F) {
	for _, seed := range []string{`1`, `1.0`, `-0`, `1e3`, `2147483648`, `"RED"`, `true`, `[1,null]`, `{"id":4}`, `{"and":{"tags":"a"}}`} {
		f.Add([]byte(seed))
	}
	types := map[string]ast.VariableDefinitionList{}
	for _, name := range []string{"Int!", "Float!", "String!", "Boolean!", "ID", "Colour", "[[Int]!]", "Filter", "By", "JSON"} {
		types[name] = variable(f, name)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		given, err := value.Parse(text)
		if err != nil {
			return
		}
		var decoded any
		_ = json.Unmarshal(text, &decoded) // a number out of range stays nil
		number, isNumber := decoded.(float64)
		_, isString := decoded.(string)
		_, isBool := decoded.(bool)
		accepts := map[string]bool{
			"Int!":     isNumber && number == math.Trunc(number) && number >= math.MinInt32 && number <= math.MaxInt32 && isExact(text, number),
			"Float!":   isNumber,
			"String!":  isString,
			"Boolean!": isBool,
		}
		for name, defs := range types {
			once, _, err := coerce.Variables(schema, defs, value.NewObject(value.Pair{Name: "v", Value: given}), 0)
			if want, known := accepts[name]; known && want != (err == nil) {
				t.Fatalf("%s as %s: %v", text, name, err)
			}
			if err != nil || once.Kind() == value.Failed {
				continue
			}
			if twice, _, err := coerce.Variables(schema, defs, once, 0); err != nil || twice.String() != once.String() {
				t.Fatalf("%s as %s is %s, then %s (%v)", text, name, once, twice, err)
			}
		}
	})
}
