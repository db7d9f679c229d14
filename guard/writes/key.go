package writes

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

const (
	// minAnonymousKey is the length of 128 random bits in base64. With no caller, the key alone guards the reply.
	minAnonymousKey = 22

	retention         = 24 * time.Hour
	businessRetention = 30 * 24 * time.Hour
)

// key holds all that decides whether two requests are the same write.
type key struct {
	// hash is nil for a write that has no key.
	hash []byte
	// business is set for a key that comes from the arguments, and so may be guessed.
	business bool
	// who is the caller, and args the arguments in canonical form.
	who, args string
}

// keyOf works out a write's key, and refuses a write whose key is missing or too weak.
func (w *write) keyOf(ctx context.Context, in *resolvers.Input) (key, error) {
	rule, text := w.field.Idempotent, in.Caller.IdempotencyKey
	if rule == nil && text == "" && w.field.Async == nil {
		return key{}, nil
	}
	k := key{who: w.credentials.identify(in.Caller), args: canonical(in.Args)}
	if rule != nil && rule.Key != nil {
		var err error
		if text, err = evalKey(rule.Key, in, "idempotency key"); err != nil {
			return key{}, err
		}
	}
	name := w.field.Def.Name
	switch {
	case text == "" && rule == nil:
		return k, nil
	case rule != nil && rule.Token:
		k.hash = keyHash(tokenKey, name, "", text)
		return k, w.checkToken(ctx, text, k)
	case text == "":
		return key{}, unsent(resolvers.IdempotencyKeyRequired,
			"This mutation needs an Idempotency-Key header or extensions.idempotencyKey.", nil)
	case rule != nil && rule.Key != nil:
		k.hash, k.business = keyHash(businessKey, name, "", text), true
	case k.who == "" && len(text) < minAnonymousKey:
		return key{}, unsent(resolvers.IdempotencyKeyRequired, fmt.Sprintf(
			"Without credentials an idempotency key needs %d characters or more, such as a UUID.", minAnonymousKey), nil)
	default:
		k.hash = keyHash(clientKey, name, subjectOf(in.Caller), text)
	}
	return k, nil
}

// keyKind keeps the keys that clients choose apart from the others.
type keyKind string

const (
	clientKey   keyKind = "client key"
	businessKey keyKind = "business key"
	tokenKey    keyKind = "token key"
)

func keyHash(kind keyKind, field, subject, text string) []byte {
	return hash(string(kind), field, subject, text)
}

// evalKey returns the text of a key or a lock's name. 1 and "1" are the same.
func evalKey(e *expr.Expr, in *resolvers.Input, what string) (string, error) {
	v, err := e.Eval(value.Value{}, in.Env(value.Value{}, e.Uses()))
	switch {
	case err == nil && v.Kind() >= value.List:
		return canonical(v), nil
	case err == nil && !v.IsNull() && v.Text() != "":
		return v.Text(), nil
	case e.Uses()&expr.Claims != 0 && !in.Caller.Verified():
		return "", unsent(resolvers.Unauthenticated, "", err)
	}
	return "", unsent(resolvers.BadUserInput, "The arguments give no "+what+".", err)
}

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

func argsHash(id, args string) []byte { return hash("arguments", id, args) }

// mismatch returns the error for a request that may not be answered from op, which holds its key, or nil.
func (k key) mismatch(op *store.Operation) error {
	switch {
	case k.business && k.who == "":
		return unsent(resolvers.IdempotencyKeyReused, "An earlier request holds this key, and its outcome is not shown without credentials.", nil)
	case !belongsTo(op, k.who) || !bytes.Equal(op.ArgsHash, argsHash(op.ID, k.args)):
		return unsent(resolvers.IdempotencyKeyReused, "", nil)
	}
	return nil
}
