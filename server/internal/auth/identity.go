package auth

import (
	"strings"
	"time"

	"github.com/mainstay/mainstay/internal/value"
)

// Identity is what a verified token says. The zero Identity is an anonymous caller.
type Identity struct {
	Claims  value.Value
	Subject string
	Scopes  []string
	Expires time.Time
}

func newIdentity(claims value.Value, expires time.Time) Identity {
	identity := Identity{Claims: claims, Expires: expires}
	if subject := claims.Get("sub"); subject.Kind() == value.String || subject.Kind() == value.Number {
		identity.Subject = subject.Text()
	}
	// Issuers differ on the claim's name, and on whether it is a list or words in a string.
	for _, name := range [...]string{"scope", "scp"} {
		scopes := claims.Get(name)
		if scopes.Kind() == value.String {
			identity.Scopes = append(identity.Scopes, strings.Fields(scopes.Text())...)
		}
		for _, scope := range scopes.Items() {
			identity.Scopes = append(identity.Scopes, scope.Text())
		}
	}
	return identity
}

// OnExpiry calls f when the token expires, unless stop is called first. Without a token it never does.
func (id Identity) OnExpiry(f func()) (stop func() bool) {
	if id.Expires.IsZero() {
		return func() bool { return true }
	}
	return time.AfterFunc(time.Until(id.Expires), f).Stop
}
