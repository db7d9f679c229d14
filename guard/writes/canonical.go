package writes

import (
	"bytes"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/internal/value"
)

// canonical returns JSON that is equal for equal values, whatever their order of members and their escapes.
func canonical(v value.Value) string { return string(appendCanonical(make([]byte, 0, 128), v)) }

func appendCanonical(dst []byte, v value.Value) []byte {
	switch v.Kind() {
	case value.String:
		return value.AppendString(dst, v.Text())
	case value.List:
		dst = append(dst, '[')
		for _, item := range v.Items() {
			dst = append(appendCanonical(dst, item), ',')
		}
		return append(bytes.TrimSuffix(dst, []byte(",")), ']')
	case value.Object:
		members := membersOf(v)
		slices.SortStableFunc(members, func(a, b value.Pair) int { return strings.Compare(a.Name, b.Name) })
		dst = append(dst, '{')
		for _, member := range members {
			dst = append(appendCanonical(append(value.AppendString(dst, member.Name), ':'), member.Value), ',')
		}
		return append(bytes.TrimSuffix(dst, []byte(",")), '}')
	default:
		return v.AppendJSON(dst)
	}
}

func membersOf(object value.Value) (members []value.Pair) {
	for name, member := range object.Members() {
		members = append(members, value.Pair{Name: name, Value: member})
	}
	return members
}

// keyText returns the text of a key or of a lock's name, with its numbers as they are written.
func keyText(v value.Value) string {
	if v.Kind() >= value.List {
		return canonical(v)
	}
	return v.Text()
}

// modestNumber matches the numbers that are cheap to write out in full, which 1e999999 is not.
var modestNumber = regexp.MustCompile(`^-?[0-9.]{1,100}([eE][-+]?[0-9]{1,2})?$`)

// normalize turns each number in v into the string of its shortest decimal form, so that
// 1042, 1042.0 and "1042" are equal. Strings are left alone: "007" is not "7".
func normalize(v value.Value) value.Value {
	return mapScalars(v, func(scalar value.Value) value.Value {
		if scalar.Kind() != value.Number {
			return scalar
		}
		text := scalar.Text()
		if modestNumber.MatchString(text) {
			number, _ := new(big.Rat).SetString(text) // it is a JSON number
			decimals, _ := number.FloatPrec()
			text = number.FloatString(decimals)
		}
		return value.NewString(text)
	})
}

var wholeNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)$`)

// spellings returns the texts that a normalized key has when each of its first three whole
// numbers is written as "1042", 1042 or 1042.0. An operation from before the store's
// migration 3 has its key only as it was written.
func spellings(normal value.Value) (texts []string) {
	for combination := range 3 * 3 * 3 {
		choices := combination // one base-3 digit for each number
		spelled := mapScalars(normal, func(scalar value.Value) value.Value {
			text := scalar.Text()
			if !wholeNumber.MatchString(text) {
				return scalar
			}
			choice := choices % 3
			choices /= 3
			return [...]value.Value{scalar, value.FromJSON([]byte(text)), value.FromJSON([]byte(text + ".0"))}[choice]
		})
		if choices > 0 {
			break
		}
		texts = append(texts, keyText(spelled))
	}
	return slices.Compact(texts)
}

// mapScalars returns v with f applied to all but its lists and objects.
func mapScalars(v value.Value, f func(value.Value) value.Value) value.Value {
	switch v.Kind() {
	case value.List:
		items := make([]value.Value, v.Len())
		for i, item := range v.Items() {
			items[i] = mapScalars(item, f)
		}
		return value.NewList(items)
	case value.Object:
		members := membersOf(v)
		for i := range members {
			members[i].Value = mapScalars(members[i].Value, f)
		}
		return value.NewObject(members...)
	default:
		return f(v)
	}
}
