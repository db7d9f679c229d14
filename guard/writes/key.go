package writes

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

const (
	// minSecretKey is the length of 128 random bits in base64. A shorter client key is taken to be guessable.
	minSecretKey = 22

	retention         = 24 * time.Hour
	businessRetention = 30 * 24 * time.Hour
)

// key holds all that decides whether two requests are the same write.
type key struct {
	// hash is nil for a write that has no key.
	hash []byte
	// secret is the client's key or token, which the store never sees, or "".
	secret string
	// business is nil unless the key comes from the arguments.
	business *businessHashes

	caller identity
	args   value.Value
}

// businessHashes find a business key however its numbers are written.
type businessHashes struct {
	normal []byte
	// otherSpellings find an operation that was stored without a normal hash.
	otherSpellings [][]byte
}

// keyOf works out a write's key, and refuses a write whose key is missing or too weak.
func (w *write) keyOf(ctx context.Context, in *resolvers.Input) (key, error) {
	rule, name, text := w.field.Idempotent, w.field.Def.Name, in.Caller.IdempotencyKey
	if rule == nil && text == "" && w.field.Async == nil {
		return key{}, nil
	}
	k := key{caller: w.callerInputs.identify(in.Caller), args: in.Args}
	if rule != nil && rule.Key != nil {
		derived, err := evalKey(rule.Key, in, "idempotency key")
		if err != nil {
			return key{}, err
		}
		if text = keyText(derived); !rule.Token {
			k.hash, k.business = keyHash(businessKey, name, "", text), businessHashesOf(name, derived)
			return k, nil
		}
	}
	switch k.secret = text; {
	case text == "" && rule == nil:
	case rule != nil && rule.Token:
		k.hash = keyHash(tokenKey, name, "", text)
		return k, w.checkToken(ctx, k)
	case text == "":
		return key{}, unsent(resolvers.IdempotencyKeyRequired,
			"This mutation needs an Idempotency-Key header or extensions.idempotencyKey.", nil)
	case !k.caller.proven && len(text) < minSecretKey:
		return key{}, unsent(resolvers.IdempotencyKeyRequired, fmt.Sprintf(
			"Without credentials an idempotency key needs %d characters or more, such as a UUID.", minSecretKey), nil)
	default:
		k.hash = keyHash(clientKey, name, subjectOf(in.Caller), text)
	}
	return k, nil
}

// evalKey evaluates the key of an @idempotent or a @lock. what names it in the error.
func evalKey(e *expr.Expr, in *resolvers.Input, what string) (value.Value, error) {
	v, err := e.Eval(value.Value{}, in.Env(value.Value{}, e.Uses()))
	switch {
	case err == nil && !v.IsNull() && (v.Kind() >= value.List || v.Text() != ""):
		return v, nil
	case errors.Is(err, expr.ErrMissingClaim), e.Uses()&expr.Claims != 0 && !in.Caller.Verified():
		return v, unsent(resolvers.Unauthenticated, "", err)
	}
	return v, unsent(resolvers.BadUserInput, "The arguments give no "+what+".", err)
}

func businessHashesOf(field string, written value.Value) *businessHashes {
	normal, own := normalize(written), keyText(written)
	hashes := &businessHashes{normal: keyHash(businessKey, field, "", keyText(normal))}
	for _, text := range spellings(normal) {
		if text != own {
			hashes.otherSpellings = append(hashes.otherSpellings, keyHash(businessKey, field, "", text))
		}
	}
	return hashes
}

// stamp sets the hashes by which a later request with this key finds op, and is compared with it.
func (k key) stamp(op *store.Operation) {
	caller := k.caller.lenient
	if k.business != nil || k.hash != nil && len(k.secret) < minSecretKey {
		caller = k.caller.strict
	}
	op.KeyHash, op.CallerHash, op.ArgsHash, op.Retention = k.hash, callerHash(op.ID, caller), k.argsHash(op.ID), retention
	if k.business != nil {
		op.NormalKeyHash, op.Retention = k.business.normal, businessRetention
	}
}

// argsHash takes in the secret, so that a reader of the store cannot try out guesses at an argument such as a password.
func (k key) argsHash(id string) []byte {
	if k.business != nil {
		return argsHash(id, canonical(normalize(k.args)))
	}
	return argsHash(id, canonical(k.args)+k.secret)
}

// mismatch returns the error for a request that may not be answered from op, which holds
// its key, or nil. The earlier write may be this client's own, so its outcome is unknown.
func (k key) mismatch(op *store.Operation) error {
	if k.business != nil && !k.caller.proven {
		return resolvers.Errorf(resolvers.IdempotencyKeyReused, "An earlier request holds this key, and its outcome is not shown without credentials.")
	}
	// An operation from before the store's migration 3 has a hash of the arguments alone, as they were written.
	sameArgs := bytes.Equal(op.ArgsHash, k.argsHash(op.ID)) || bytes.Equal(op.ArgsHash, argsHash(op.ID, canonical(k.args)))
	if !sameArgs || !k.caller.owns(op) {
		return &resolvers.Error{Code: resolvers.IdempotencyKeyReused}
	}
	return nil
}
