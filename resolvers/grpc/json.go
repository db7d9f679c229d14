package grpc

import (
	"math"
	"strconv"
)

// appendString appends UTF-8 text as a JSON string, without first copying it into a Go string.
func appendString(dst, text []byte) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	plain := 0
	for i, c := range text {
		if c < ' ' || c == '"' || c == '\\' {
			dst = append(dst, text[plain:i]...)
			switch plain = i + 1; {
			case c == '\n':
				dst = append(dst, `\n`...)
			case c < ' ':
				dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
			default:
				dst = append(dst, '\\', c)
			}
		}
	}
	return append(append(dst, text[plain:]...), '"')
}

// appendFloat appends the shortest number that reads back the same in so many bits.
func appendFloat(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}
