package expr

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/itchyny/gojq"

	"github.com/mainstay/mainstay/internal/value"
)

// function is the direct form of an operator, or of a built-in with "." and its
// argument, if it has one. It covers the ordinary cases, and returns false for the rest.
//
// A run of gojq costs some microseconds, which adds up in a field of every item of
// a list: see BenchmarkEval. TestAgreesWithGojq holds these to gojq's results.
type function func(a, b value.Value) (value.Value, bool)

var operators = map[gojq.Operator]function{
	gojq.OpAdd: add,
	gojq.OpSub: arithmetic(func(a, b float64) float64 { return a - b }),
	gojq.OpMul: arithmetic(func(a, b float64) float64 { return a * b }),
	gojq.OpDiv: arithmetic(func(a, b float64) float64 { return a / b }),
	gojq.OpMod: arithmetic(remainder),
	gojq.OpEq:  equality(true),
	gojq.OpNe:  equality(false),
	gojq.OpLt:  order(func(sign int) bool { return sign < 0 }),
	gojq.OpLe:  order(func(sign int) bool { return sign <= 0 }),
	gojq.OpGt:  order(func(sign int) bool { return sign > 0 }),
	gojq.OpGe:  order(func(sign int) bool { return sign >= 0 }),
}

// builtins is keyed as jq names them, with the number of arguments.
var builtins = map[string]function{
	"not/0":             func(v, _ value.Value) (value.Value, bool) { return value.NewBool(!v.Truthy()), true },
	requireClaim + "/0": requireClaimDirect,
	"length/0":          length,
	"add/0":             sum,
	"join/1":            join,
	"tonumber/0":        toNumber,
	"floor/0":           rounding(math.Floor),
	"ceil/0":            rounding(math.Ceil),
	"round/0":           rounding(math.Round),
	"ascii_upcase/0":    recasing('a', 'A'),
	"ascii_downcase/0":  recasing('A', 'a'),
	"split/1":           onStrings(strings.Split, value.NewStrings),
	"ltrimstr/1":        onStrings(strings.TrimPrefix, value.NewString),
	"rtrimstr/1":        onStrings(strings.TrimSuffix, value.NewString),
	"startswith/1":      onStrings(strings.HasPrefix, value.NewBool),
	"endswith/1":        onStrings(strings.HasSuffix, value.NewBool),
	"contains/1":        onStrings(strings.Contains, value.NewBool),
}

// ordinary reports whether a number means the same as a float64 and as one of
// gojq's integers, and is written without an exponent.
func ordinary(f float64) bool {
	size := math.Abs(f)
	return size < 1<<53 && (size >= 1e-6 || f == 0 && !math.Signbit(f))
}

func number(v value.Value) (float64, bool) {
	f, ok := v.Float()
	return f, ok && ordinary(f)
}

func newNumber(f float64) (value.Value, bool) {
	if whole := int64(f); float64(whole) == f {
		return value.NewInt(whole), ordinary(f)
	}
	return value.NewFloat(f), ordinary(f)
}

func arithmetic(operate func(a, b float64) float64) function {
	return func(a, b value.Value) (value.Value, bool) {
		x, isNumber := number(a)
		if y, ok := number(b); ok && isNumber {
			return newNumber(operate(x, y))
		}
		return a, false
	}
}

func remainder(a, b float64) float64 {
	if int64(b) == 0 {
		return math.NaN()
	}
	return float64(int64(a) % int64(b))
}

func rounding(round func(float64) float64) function {
	return func(v, _ value.Value) (value.Value, bool) {
		if f, ok := number(v); ok {
			return newNumber(round(f))
		}
		return v, false
	}
}

func toNumber(v, _ value.Value) (value.Value, bool) {
	if v.Kind() != value.String {
		return v, v.Kind() == value.Number
	}
	n, err := strconv.ParseUint(v.Text(), 10, 63)
	return value.NewInt(int64(n)), err == nil
}

// compare orders two numbers or two strings.
func compare(a, b value.Value) (sign int, known bool) {
	if a.Kind() == value.String && b.Kind() == value.String {
		return bytes.Compare(a.AppendText(nil), b.AppendText(nil)), true
	}
	x, isNumber := number(a)
	y, ok := number(b)
	return cmp.Compare(x, y), ok && isNumber
}

func order(holds func(sign int) bool) function {
	return func(a, b value.Value) (value.Value, bool) {
		sign, known := compare(a, b)
		return value.NewBool(holds(sign)), known
	}
}

func equality(want bool) function {
	return func(a, b value.Value) (value.Value, bool) {
		if kind := a.Kind(); kind != b.Kind() || kind <= value.Bool {
			return value.NewBool((kind == b.Kind() && a.Truthy() == b.Truthy()) == want), true
		}
		sign, known := compare(a, b)
		return value.NewBool((sign == 0) == want), known
	}
}

var addNumbers = arithmetic(func(a, b float64) float64 { return a + b })

// add adds two numbers, or joins two strings or two small objects.
func add(a, b value.Value) (value.Value, bool) {
	const small = 64
	switch {
	case a.Kind() == value.String && b.Kind() == value.String:
		return value.NewString(a.Text() + b.Text()), true
	case a.Kind() != value.Object || b.Kind() != value.Object:
		return addNumbers(a, b)
	}
	var members []value.Pair
	for _, object := range [...]value.Value{a, b} {
		for name, v := range membersOf(object) {
			if len(members) == small || v.Kind() == value.Failed {
				return v, false
			}
			if at := slices.IndexFunc(members, func(m value.Pair) bool { return m.Name == name }); at >= 0 {
				members[at].Value = v
			} else {
				members = append(members, value.Pair{Name: name, Value: v})
			}
		}
	}
	return value.NewObject(members...), true
}

// sum adds up a list of one or more numbers.
func sum(list, _ value.Value) (total value.Value, ok bool) {
	total, ok = value.NewInt(0), list.Len() > 0
	for i := 0; ok && i < list.Len(); i++ {
		total, ok = addNumbers(total, list.Index(i))
	}
	return total, ok
}

func length(v, _ value.Value) (value.Value, bool) {
	if v.Kind() == value.String {
		return value.NewInt(int64(utf8.RuneCountInString(v.Text()))), true
	}
	return value.NewInt(int64(v.Len())), v.Kind() == value.List || v.IsNull()
}

func join(list, separator value.Value) (value.Value, bool) {
	if list.Kind() != value.List || separator.Kind() != value.String {
		return list, false
	}
	var text []byte
	for i, item := range list.Items() {
		if i > 0 {
			text = separator.AppendText(text)
		}
		if item.Kind() >= value.List {
			return item, false
		} else if !item.IsNull() {
			text = item.AppendText(text)
		}
	}
	return value.NewString(string(text)), true
}

// recasing changes the 26 letters that begin at one byte into those that begin at another.
func recasing(from, to byte) function {
	return func(v, _ value.Value) (value.Value, bool) {
		if v.Kind() != value.String {
			return v, false
		}
		var short [128]byte
		text := v.AppendText(short[:0])
		for i, c := range text {
			if c-from < 26 {
				text[i] = c - from + to
			}
		}
		return value.NewString(string(text)), true
	}
}

// onStrings makes a function of two strings, neither of which is empty.
func onStrings[T any](operate func(a, b string) T, wrap func(T) value.Value) function {
	return func(a, b value.Value) (value.Value, bool) {
		if a.Kind() != value.String || b.Kind() != value.String {
			return a, false
		}
		x, y := a.Text(), b.Text()
		return wrap(operate(x, y)), x != "" && y != ""
	}
}
