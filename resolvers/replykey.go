package resolvers

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/mainstay/mainstay/internal/supergraph"
)

// A GraphQL service is asked for a field under its own name unless that could collide.
// Its key then holds its name, so that no alias can pass one field off as another.
const (
	// AliasedKey marks a field that has arguments or an alias, as in _a5_price_inEuros.
	AliasedKey = "_a"
	// TypedKey marks a field with no arguments that must not merge with another of its name, as in _t2_id_Book.
	TypedKey = "_t"
)

// MarkedKey returns the key for a field that cannot go under its name.
func MarkedKey(mark, name, suffix string) string {
	return mark + strconv.Itoa(len(name)) + "_" + name + "_" + suffix
}

// NameInKey returns the field's name in a key that has the given mark, or "".
func NameInKey(key, mark string) string {
	rest, marked := strings.CutPrefix(key, mark)
	digits, rest, _ := strings.Cut(rest, "_")
	if size, err := strconv.Atoi(digits); marked && err == nil && size > 0 && size < len(rest) {
		return rest[:size]
	}
	return ""
}

// ReplyKey returns the key under which a subgraph is asked for a field. Two fields with one key always merge.
// mixed is set beneath an abstract type, where fields of several types meet. apart tells apart the selections
// of one object, since a null that rises through one must not reach the other.
func ReplyKey(on *supergraph.Type, name, arguments, apart string, mixed bool) string {
	if f := on.Fields[name]; f != nil && mixed && on.Subgraph.IsAmbiguous(name) {
		apart += ":" + f.Type.String()
	}
	switch {
	case arguments != "":
		return MarkedKey(AliasedKey, name, Digest(arguments+apart))
	case apart != "":
		return MarkedKey(TypedKey, name, Digest(apart))
	}
	return name
}

// Digest returns a short name for some text. Clients choose the text, so two must not be made to collide.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}
