package writes

import (
	"crypto/aes"
	"crypto/cipher"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// sealedMark starts a sealed value. Neither JSON nor a URL can start with it.
const sealedMark = 0

// cipher returns AES-256-GCM under a key that only a request with the same secret and
// arguments can work out. It is different for each operation.
func (k key) cipher(id string) cipher.AEAD {
	block, _ := aes.NewCipher(hash("seal", id, k.secret, canonical(k.args))) // a hash has the length of a key
	aead, _ := cipher.NewGCMWithRandomNonce(block)                           // which takes any AES block
	return aead
}

// seal encrypts a value of operation id. Without a secret it returns the value as it is.
func (k key) seal(id string, plain []byte) []byte {
	if k.secret == "" || plain == nil {
		return plain
	}
	return k.cipher(id).Seal([]byte{sealedMark}, nil, plain, nil) //nolint:gosec // the cipher makes a random nonce itself
}

// unseal returns a stored value, whether or not it was sealed.
func (k key) unseal(id string, stored []byte) ([]byte, error) {
	if len(stored) == 0 || stored[0] != sealedMark {
		return stored, nil
	}
	return k.cipher(id).Open(nil, nil, stored[1:], nil)
}

// sealingResult returns a transition that does what ending does, and seals the result.
func (k key) sealingResult(ending transition) transition {
	return func(op *store.Operation) bool {
		ended := ending(op)
		if ended {
			op.Result = k.seal(op.ID, op.Result)
		}
		return ended
	}
}

// resultOf returns what a client is shown of an operation: its result, which may be null, or its error.
func (k key) resultOf(op *store.Operation) (value.Value, *resolvers.Error) {
	if op.Failure != nil {
		return value.Value{}, failureOf(op)
	}
	result, err := k.unseal(op.ID, op.Result)
	if err != nil {
		return value.Value{}, resultUnavailable(err)
	}
	return decode(result), nil
}
