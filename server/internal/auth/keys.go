package auth

import (
	"context"

	"github.com/golang-jwt/jwt/v5"

	"github.com/mainstay/mainstay/internal/config"
)

// keySource has the keys that tokens are signed with.
type keySource interface {
	// algorithms lists those that suit the keys. No source takes both HMAC and
	// public-key algorithms, or a public key could be used as a secret.
	algorithms() []string
	// find returns the token's key, as a [jwt.Keyfunc] does.
	find(ctx context.Context, token *jwt.Token) (any, error)
	// version changes when the tokens that were verified before must be verified again at once.
	version() string
	close()
}

type secret struct{ config.Secret }

func (secret) algorithms() []string                            { return []string{"HS256", "HS384", "HS512"} }
func (s secret) find(context.Context, *jwt.Token) (any, error) { return []byte(s.Value()), nil }
func (s secret) version() string                               { return s.Value() }
func (secret) close()                                          {}
