package config

import (
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v4"
)

// DurationHint says how a duration is written, in the settings and in the schema alike.
const DurationHint = `Write a number and a unit, such as "300ms", "1.5s", "10m" or "24h".`

const (
	sizeHint        = `Write a number of bytes, or a size such as "512kB" or "32MiB".`
	wholeNumberHint = "Write digits only."
	numberHint      = "Write a number such as 0.5."
	booleanHint     = "Write true or false."
)

// decodeScalar parses a value by the type of its setting, not by YAML's guess: 007
// stays "007" in a header, and a variable's text can be a number.
func (l *loader) decodeScalar(path string, node *yaml.Node, into reflect.Value) {
	written := node.Value
	if node.Kind != yaml.ScalarNode {
		l.fail(path, "Put text that starts with { or [ in quotes.", "must be a single value")
		return
	}
	pieces, ok := l.expand(path, written)
	text := joinPieces(pieces)
	if secret, isSecret := reflect.TypeAssert[*Secret](into.Addr()); isSecret {
		*secret = l.newSecret(path, pieces)
		return
	}
	if into.Kind() == reflect.String {
		into.SetString(text)
		return
	}
	if !ok {
		return
	}
	// Messages quote what is written, so a variable's value is never printed.
	switch target := into.Addr().Interface().(type) {
	case *time.Duration:
		if d, err := time.ParseDuration(text); err != nil || d < 0 {
			l.fail(path, DurationHint, "is %q, which is not a duration", written)
		} else {
			*target = d
		}
	case *Bytes:
		if n, err := humanize.ParseBytes(text); err != nil || n > math.MaxInt64 || strings.Contains(text, ",") {
			l.fail(path, sizeHint, "is %q, which is not a size", written)
		} else {
			*target = Bytes(n)
		}
	case *int:
		if n, err := strconv.Atoi(strings.ReplaceAll(text, "_", "")); err != nil || n < 0 {
			l.fail(path, wholeNumberHint, "is %q, which is not a whole number of 0 or more", written)
		} else {
			*target = n
		}
	case *float64:
		if f, err := strconv.ParseFloat(text, 64); err != nil || math.IsNaN(f) {
			l.fail(path, numberHint, "is %q, which is not a number", written)
		} else {
			*target = f
		}
	case *bool:
		if b, err := strconv.ParseBool(text); err != nil {
			l.fail(path, booleanHint, "is %q, which is neither true nor false", written)
		} else {
			*target = b
		}
	default:
		panic("config: no decoder for a setting of type " + into.Type().String())
	}
}
