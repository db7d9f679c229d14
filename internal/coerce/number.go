package coerce

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/mainstay/mainstay/internal/value"
)

// jsonNumber matches a number as JSON writes it, so "007" and "+1" stay text.
var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)

// Below these lengths a number without an exponent is surely in range.
const (
	shortInteger = len("999999999")
	shortLong    = len("999999999999999999")
	shortFloat   = 300
)

func (s *Serializer) number(dst []byte, v value.Value) ([]byte, bool) {
	switch s.rule {
	case integer:
		out := v.AppendJSON(dst)
		digits := out[len(dst):]
		if len(digits) <= shortInteger && isInteger(digits) {
			return out, true
		}
		if n, ok := whole(digits); ok && n >= math.MinInt32 && n <= math.MaxInt32 {
			return strconv.AppendInt(dst, n, 10), true
		}
	case long, unsignedLong:
		out := v.AppendJSON(dst)
		if digits := out[len(dst):]; !isInteger(digits) {
			if n, ok := whole(digits); ok && (n >= 0 || s.rule == long) {
				return strconv.AppendInt(dst, n, 10), true
			}
		} else if fitsLong(digits, s.rule == long) {
			return out, true
		}
	case id:
		out := v.AppendJSON(append(dst, '"'))
		digits := out[len(dst)+1:]
		if isInteger(digits) {
			return append(out, '"'), true
		}
		if n, ok := whole(digits); ok {
			return append(strconv.AppendInt(append(dst, '"'), n, 10), '"'), true
		}
	case float:
		out := v.AppendJSON(dst)
		digits := out[len(dst):]
		if len(digits) <= shortFloat && bytes.IndexByte(digits, 'e') < 0 && bytes.IndexByte(digits, 'E') < 0 {
			return out, true
		}
		if _, err := strconv.ParseFloat(string(digits), 64); err == nil {
			return out, true
		}
	default:
	}
	return dst, false
}

// isInteger reports whether a JSON number has neither a fraction nor an exponent.
func isInteger(number []byte) bool {
	for _, c := range number[1:] {
		if c-'0' > 9 {
			return false
		}
	}
	return true
}

func fitsLong(digits []byte, signed bool) bool {
	var err error
	switch {
	case len(digits) <= shortLong:
		return signed || digits[0] != '-'
	case signed:
		_, err = strconv.ParseInt(string(digits), 10, 64)
	default:
		_, err = strconv.ParseUint(string(digits), 10, 64)
	}
	return err == nil
}

// whole reads a number such as 1.0 or 1e3, if it is whole and a float64 holds it exactly.
func whole(number []byte) (int64, bool) {
	f, err := strconv.ParseFloat(string(number), 64)
	if err != nil || f != math.Trunc(f) || math.Abs(f) >= 1<<53 {
		return 0, false
	}
	// ParseFloat rounds 1.00000000000000001 to 1, which has other digits.
	return int64(f), significant(string(number)) == significant(strconv.FormatInt(int64(f), 10))
}

// significant returns a number's digits without its sign, point and exponent, or the zeros at either end.
func significant(number string) string {
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
}
