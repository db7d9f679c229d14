package value_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mainstay/mainstay/internal/value"
)

func decode(t *testing.T, text []byte) any {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var decoded any
	if err := decoder.Decode(&decoded); err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return decoded
}

// FuzzParse holds the parser to encoding/json: it accepts the same texts and reads the same values.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		``, ` `, `null`, `nul`, `truefalse`, `0`, `-0`, `01`, `1.`, `.5`, `1e`, `1E+7`, `-`, `9007199254740993`,
		`""`, `"\u00e9\n"`, `"\ud800"`, `"\x"`, `"\u12G4"`, "\"a\tb\"", `"twelve plain bytes, then \" and é"`, "\"\xff\"",
		`[]`, `[1,]`, `[,1]`, `[1 2]`, " [ 1 ,\r\n\t[ { } ] ] ", `{"a":1,}`, `{"a"}`, `{a:1}`, `{"a":1}}`,
		`{"a":1,"a":2}`, `{"\u0061":1,"b":{"":[null]}}`, `<html>`, "\xef\xbb\xbf{}", `{"cut":"of`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		v, err := value.Parse(text)
		if err != nil && strings.Contains(err.Error(), "deeper") {
			t.Skip("encoding/json nests deeper")
		}
		if valid := json.Valid(text) && utf8.Valid(text); valid != (err == nil) {
			t.Fatalf("%q: valid is %v, but Parse says %v", text, valid, err)
		}
		if err != nil {
			return
		}
		want := decode(t, text)
		if got := v.Any(); !reflect.DeepEqual(got, want) {
			t.Fatalf("%q reads as %#v, want %#v", text, got, want)
		}
		var compact bytes.Buffer
		if err := json.Compact(&compact, text); err != nil || v.String() != compact.String() {
			t.Fatalf("%q is written as %s, want %s (%v)", text, v, &compact, err)
		}
		members, _ := want.(map[string]any)
		for name, member := range members {
			if got := v.Get(name).Any(); !reflect.DeepEqual(got, member) {
				t.Fatalf("%q: member %q is %#v, want %#v", text, name, got, member)
			}
		}
	})
}

func FuzzAppendString(f *testing.F) {
	for _, seed := range []string{"", "plain", `"\`, "é\u2028\x00", "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if got, want := decode(t, value.AppendString(nil, s)), string([]rune(s)); got != want {
			t.Fatalf("%q comes back as %q", want, got)
		}
		var b value.Builder
		b.String([]byte(s))
		built, err := b.Finish()
		if (err == nil) != utf8.ValidString(s) || err == nil && (built.Text() != s || built.String() != string(value.AppendString(nil, s))) {
			t.Fatalf("a Builder makes %s, %v of %q", built, err, s)
		}
	})
}

func TestBuilder(t *testing.T) {
	var b value.Builder
	b.JSON([]byte("tru"))
	if v, err := b.Finish(); err == nil {
		t.Errorf("a broken value became %s", v)
	}

	object := b.Begin(value.Object)
	b.Key([]byte(`"li\u0073t"`))
	list := b.Begin(value.List)
	b.String([]byte("a\n"))
	b.JSON([]byte(`{"b": [1]}`))
	b.End(list)
	b.Key([]byte(`"n"`))
	b.JSON([]byte("2"))
	b.End(object)
	v, err := b.Finish()
	if want := `{"li\u0073t":["a\n",{"b":[1]}],"n":2}`; err != nil || v.String() != want || v.Get("list").Index(0).Text() != "a\n" {
		t.Errorf("got %s, %v; want %s", v, err, want)
	}
}

func TestParseNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		`{"a":[1,`:                            "ends too soon",
		`{"a":?}`:                             "at byte 6",
		"\"\xff\"":                            "UTF-8",
		strings.Repeat("[", value.MaxDepth+1): "deeper than 1000",
	} {
		if _, err := value.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", text, err, want)
		}
	}
}

func TestWideObjectsAndLongKeys(t *testing.T) {
	long := strings.Repeat("k", 70_000)
	text := `{"` + long + `":true`
	for i := range 500 {
		text += fmt.Sprintf(`,"f%d":%d`, i%400, i)
	}
	v := value.FromJSON([]byte(text + "}"))
	if got := v.Get("f7").String() + v.Get("f399").String() + v.Get(long).String(); got != "407399true" {
		t.Errorf("got %s", got)
	}
	if v.Get("f400").Exists() {
		t.Error("an absent member exists")
	}
}

func TestNativesReadLikeJSON(t *testing.T) {
	cause := errors.New("no")
	v := value.NewObject(
		value.Pair{Name: "list", Value: value.NewList([]value.Value{value.NewInt(1), value.NewFloat(1e21), value.Fail(cause)})},
		value.Pair{Name: "text", Value: value.NewString("a\nb")},
		value.Pair{Name: "null", Value: value.NewNull()},
	)
	if got, want := v.String(), `{"list":[1,1e+21,null],"text":"a\nb","null":null}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := v.Get("list").Index(2).Err(); !errors.Is(got, cause) {
		t.Errorf("the failed item has error %v", got)
	}
	if !v.Get("null").Exists() || v.Get("other").Exists() {
		t.Error("null and absent are not told apart")
	}
	if value.NewFloat(math.NaN()).Kind() != value.Failed {
		t.Error("NaN became a value")
	}
}

func TestOnlyEqualObjectsHaveOneFingerprint(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var write func(kind, depth int) string
	write = func(kind, depth int) string {
		if kind > 1 || depth == 0 {
			return []string{"1", "11", `"1"`, `"]"`, "null"}[random.IntN(5)]
		}
		parts := make([]string, random.IntN(3))
		for i := range parts {
			parts[i] = []string{`"a":`, ""}[kind] + write(random.IntN(3), depth-1)
		}
		return "{["[kind:kind+1] + strings.Join(parts, ",") + "}]"[kind:kind+1]
	}
	known, repeats := map[string]string{}, 0
	for range 20_000 {
		text := write(0, 3)
		fingerprint := value.FromJSON([]byte("[0," + text + ",1]")).Index(1).Fingerprint()
		if other, seen := known[string(fingerprint)]; seen && other != text {
			t.Fatalf("%s and %s have one fingerprint", text, other)
		} else if seen {
			repeats++
		} else if fingerprint != nil {
			known[string(fingerprint)] = text
		}
	}
	if repeats == 0 {
		t.Error("no two objects had one fingerprint")
	}
}

func TestDetachLetsGoOfTheDocument(t *testing.T) {
	row := value.FromJSON([]byte(`[{"id":1},"` + strings.Repeat("x", 10_000) + `"]`)).Index(0)
	if detached := row.Detach(); detached.String() != `{"id":1}` || detached.Retained() > 200 || row.Retained() < 10_000 {
		t.Errorf("%s retains %d bytes, and %d before", detached, detached.Retained(), row.Retained())
	}
}

func BenchmarkParse(b *testing.B) {
	rows := make([]map[string]any, 1000)
	for i := range rows {
		rows[i] = map[string]any{"id": i, "title": "a title of the usual length, or so", "body": strings.Repeat("words\n and more words ", 6)}
	}
	compact, _ := json.Marshal(rows)
	pretty, _ := json.MarshalIndent(rows, "", "    ")
	run := func(name string, text []byte, parse func([]byte) error) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				if err := parse(text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	ours := func(text []byte) error {
		v, err := value.Parse(value.Copy(text))
		v.Recycle()
		return err
	}
	run("compact", compact, ours)
	run("pretty", pretty, ours)
	run("encoding-json", compact, func(text []byte) error { return json.Unmarshal(text, new(any)) })
}

func TestRecycledMemoryHoldsOnlyTheNewDocument(t *testing.T) {
	for size := 1; size < 3000; size += 7 {
		text := "[" + strings.Repeat(fmt.Sprint(size%10, ","), size) + "0]"
		v := value.FromJSON(value.Copy([]byte(text)))
		if v.String() != text || v.Retained() > 5*(len(text)+16*(size+2))/4+64 {
			t.Fatalf("a list of %d came back as %.40s and retains %d bytes", size, v, v.Retained())
		}
		v.Recycle()
	}
}

func BenchmarkAppendUTF8(b *testing.B) {
	text := strings.Repeat("a line of the length that is usual in a post\n", 4)
	var builder value.Builder
	builder.String([]byte(text))
	bare, _ := builder.Finish()
	dst := make([]byte, 0, 1024)
	b.Run("appendUTF8", func(b *testing.B) {
		for b.Loop() {
			bare.AppendJSON(dst)
		}
	})
	b.Run("AppendString", func(b *testing.B) {
		for b.Loop() {
			value.AppendString(dst, text)
		}
	})
}
