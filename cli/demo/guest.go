package demo

import (
	"crypto/rand"
	"io"
	"net/http"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// guestLife is shorter than the 30 days for which the gateway remembers a payment, so
// no visitor can repeat one that it has forgotten.
const guestLife = 7 * 24 * time.Hour

// signInGuest stands in for a sign-in service. It answers with a token for a new
// visitor, whose issuer and audience are those under `auth` in mainstay.yaml.
func (d *Demo) signInGuest(w http.ResponseWriter, _ *http.Request) {
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{
		Subject:   "guest-" + rand.Text(),
		Issuer:    "leeward-supply",
		Audience:  jwt.ClaimStrings{"storefront"},
		ExpiresAt: jwt.NewNumericDate(time.Now().Add(guestLife)),
	}).SignedString([]byte(d.guestSecret))
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	_, _ = io.WriteString(w, token) // fails only when the browser has gone
}
