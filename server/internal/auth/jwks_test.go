package auth_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/mainstay/mainstay/internal/config"
)

func TestOddKeysDoNotSpoilTheSet(t *testing.T) {
	encode := base64.RawURLEncoding.EncodeToString
	rsaKey, _ := rsa.GenerateKey(rand.Reader, 2048)
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, rsaKey.Public(), rsaKey)
	if err != nil {
		t.Fatal(err)
	}
	ecKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	point, _ := ecKey.PublicKey.Bytes()
	rsaMembers := fmt.Sprintf(`"kty":"RSA","e":"AQAB","n":%q`, encode(rsaKey.N.Bytes()))
	ecMembers := fmt.Sprintf(`"kty":"EC","crv":"P-256","x":%q,"y":%q`, encode(point[1:33]), encode(point[33:]))

	issuer := newIssuer(t)
	issuer.keys.Store(new(`{"keys":[` + strings.Join([]string{
		`7`, `null`, `{"kid":7}`, `{"kid":"future","kty":"AKP"}`, `{"kid":"cut","kty":"RSA","n":"!"}`, `{"kid":"shared","kty":"oct","k":"c2VjcmV0"}`,
		fmt.Sprintf(`{"kid":"hex",%s,"x5c":[%q],"x5t":"%x"}`, rsaMembers, base64.StdEncoding.EncodeToString(certificate), sha1.Sum(certificate)),
		`{"kid":"spiffe","use":"jwt-svid",` + ecMembers + `}`,
		`{"kid":"twice",` + rsaMembers + `}`, `{"kid":"twice",` + ecMembers + `}`,
		`{"kid":"encrypts","use":"enc",` + ecMembers + `}`,
		`{"kid":"pss","alg":"PS256",` + rsaMembers + `}`,
	}, ",") + `]}`))
	v := newVerifier(t, config.Auth{JWKS: issuer.URL})
	for _, c := range []struct {
		id       string
		method   jwt.SigningMethod
		key      any
		verifies bool
	}{
		{"hex", jwt.SigningMethodRS256, rsaKey, true},
		{"spiffe", jwt.SigningMethodES256, ecKey, true},
		{"twice", jwt.SigningMethodRS256, rsaKey, true},
		{"twice", jwt.SigningMethodES256, ecKey, true},
		{"", jwt.SigningMethodES256, ecKey, true},
		{"pss", jwt.SigningMethodPS256, rsaKey, true},
		{"pss", jwt.SigningMethodRS256, rsaKey, false},
		{"encrypts", jwt.SigningMethodES256, ecKey, false},
	} {
		_, err := v.Verify(t.Context(), bearer(t, c.method, c.key, c.id, nil))
		if c.verifies && err != nil || !c.verifies && !strings.Contains(fmt.Sprint(err), "signing key is unknown") {
			t.Errorf("key %q with %s: %v", c.id, c.method.Alg(), err)
		}
	}
}

func TestOnlyAKeySetReplacesTheKeys(t *testing.T) {
	for body, keeps := range map[string]bool{
		`{"error":"try later"}`: true, `{"keys":null}`: true, `{"keys":{}}`: true, `null`: true, `[]`: true, ``: true, `<html>`: true, `{"keys":[`: true,
		`{"keys":[]}`: false,
	} {
		issuer := newIssuer(t)
		key := issuer.rotate("k")
		v := newVerifier(t, config.Auth{JWKS: issuer.URL})
		issuer.keys.Store(&body)
		if _, err := v.Verify(t.Context(), bearer(t, jwt.SigningMethodEdDSA, key, "unknown", nil)); err == nil || issuer.fetches.Load() != 2 {
			t.Fatalf("an unknown key id gave %v, after %d fetches", err, issuer.fetches.Load())
		}
		if _, err := v.Verify(t.Context(), bearer(t, jwt.SigningMethodEdDSA, key, "k", nil)); (err == nil) != keeps {
			t.Errorf("after %q: %v", body, err)
		}
	}
}
