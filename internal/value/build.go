package value

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// FromJSON is [Parse] for text that the gateway wrote itself. An error becomes a failed value.
func FromJSON(text []byte) Value {
	v, err := Parse(text)
	if err != nil {
		return Fail(err)
	}
	return v
}

// NewNull returns a null that [Value.Exists].
func NewNull() Value { return null }

var null, yes, no = FromJSON([]byte("null")), FromJSON([]byte("true")), FromJSON([]byte("false"))

// NewBool returns true or false.
func NewBool(b bool) Value {
	if b {
		return yes
	}
	return no
}

// NewString returns a string.
func NewString(s string) Value { return Of(text(s)) }

type text string

func (text) Kind() Kind                     { return String }
func (t text) AppendJSON(dst []byte) []byte { return AppendString(dst, string(t)) }

// AppendString appends s as a JSON string. Bytes that are not UTF-8 become U+FFFD.
func AppendString[S ~string | ~[]byte](dst []byte, s S) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // the error only reports such bytes
	return dst
}

// appendUTF8 is [AppendString] for text that is known to be UTF-8, and may be long.
// It copies the runs between escapes whole, which BenchmarkAppendUTF8 compares.
func appendUTF8(dst, text []byte) []byte {
	dst = append(dst, '"')
	for {
		run := skipPlain(text, 0)
		if dst = append(dst, text[:run]...); run == len(text) {
			return append(dst, '"')
		}
		dst, text = append(dst, escapes[text[run]]...), text[run+1:]
	}
}

var escapes = func() (table ['\\' + 1]string) {
	for c := range table {
		quoted := AppendString(nil, string(rune(c)))
		table[c] = string(quoted[1 : len(quoted)-1])
	}
	return table
}()

// NewInt returns an integer.
func NewInt(n int64) Value { return Of(integer(n)) }

type integer int64

func (integer) Kind() Kind                     { return Number }
func (n integer) AppendJSON(dst []byte) []byte { return strconv.AppendInt(dst, int64(n), 10) }

// NewFloat returns a number, or a failed value for NaN and the infinities.
func NewFloat(f float64) Value {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return Fail(fmt.Errorf("%v is not a JSON number", f))
	}
	return Of(float(f))
}

type float float64

func (float) Kind() Kind { return Number }

func (f float) AppendJSON(dst []byte) []byte { return AppendFloat(dst, float64(f), 64) }

// AppendFloat appends the shortest JSON number that reads back as f in so many bits. f must be finite.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	format := byte('f')
	if size := math.Abs(f); size != 0 && (size < 1e-6 || size >= 1e21) {
		format = 'e'
	}
	return strconv.AppendFloat(dst, f, format, -1, bits)
}

// NewStrings returns a list of the given strings, which must not change afterwards.
func NewStrings(items []string) Value { return Of(stringList(items)) }

type stringList []string

func (stringList) Kind() Kind          { return List }
func (l stringList) Len() int          { return len(l) }
func (l stringList) Index(i int) Value { return NewString(l[i]) }

func (l stringList) AppendJSON(dst []byte) []byte { return appendList(dst, l, AppendString) }

// NewList returns a list of the given items, which must not change afterwards.
func NewList(items []Value) Value { return Of(list(items)) }

type list []Value

func (list) Kind() Kind          { return List }
func (l list) Len() int          { return len(l) }
func (l list) Index(i int) Value { return l[i] }

func (l list) Retained() (size int) {
	for _, item := range l {
		size += item.Retained()
	}
	return size
}

func (l list) AppendJSON(dst []byte) []byte {
	return appendList(dst, l, func(dst []byte, item Value) []byte { return item.AppendJSON(dst) })
}

func appendList[T any](dst []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	dst = append(dst, '[')
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendItem(dst, item)
	}
	return append(dst, ']')
}

// Pair is one member of an object.
type Pair struct {
	Name  string
	Value Value
}

// NewObject returns an object of a few members with distinct names.
func NewObject(members ...Pair) Value { return Of(object(members)) }

// With returns an object, or null, with more members, which replace any of the same name.
func (v Value) With(more ...Pair) Value {
	var members []Pair
	for name, member := range v.Members() {
		if !slices.ContainsFunc(more, func(other Pair) bool { return other.Name == name }) {
			members = append(members, Pair{name, member})
		}
	}
	return NewObject(append(members, more...)...)
}

type object []Pair

func (object) Kind() Kind { return Object }

func (o object) Member(name, _ string) Value {
	for _, m := range o {
		if m.Name == name {
			return m.Value
		}
	}
	return Value{}
}

func (o object) AppendJSON(dst []byte) []byte {
	dst = append(dst, '{')
	for i, m := range o {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = m.Value.AppendJSON(append(AppendString(dst, m.Name), ':'))
	}
	return append(dst, '}')
}

// Fail returns a value that stands for err. It lets one item of a batch, or one
// position deep in a reply, fail alone.
func Fail(err error) Value { return Of(failure{err}) }

type failure struct{ err error }

func (failure) Kind() Kind                   { return Failed }
func (failure) AppendJSON(dst []byte) []byte { return append(dst, "null"...) }

// Err returns the error of a failed value, and nil for any other.
func (v Value) Err() error {
	f, _ := v.native.(failure)
	return f.err
}
