package writes

import (
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	stdhash "hash"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mainstay/mainstay/internal/config"
)

func TestSignatures(t *testing.T) {
	const body = `{"id": 1}`
	mac := func(algorithm func() stdhash.Hash, text string) []byte {
		m := hmac.New(algorithm, []byte("hush"))
		m.Write([]byte(text))
		return m.Sum(nil)
	}
	b64 := base64.StdEncoding.EncodeToString
	now, old := fmt.Sprint(time.Now().Unix()), fmt.Sprint(time.Now().Add(-6*time.Minute).Unix())
	stripe := func(at string) []string {
		return []string{"Stripe-Signature", fmt.Sprintf("t=%s,v1=00,v1=%x,v0=00", at, mac(sha256.New, at+"."+body))}
	}
	standard := func(family, at string) []string {
		return []string{family + "-id", "m1", family + "-timestamp", at, family + "-signature", "v1,AA== v1," + b64(mac(sha256.New, "m1."+at+"."+body))}
	}
	for name, c := range map[string]struct {
		scheme, algorithm string
		header            []string
		valid             bool
	}{
		"hex":            {"", "", []string{"X-Sig", strings.ToUpper(hex.EncodeToString(mac(sha256.New, body)))}, true},
		"prefixed":       {"hmac", "sha1", []string{"X-Sig", "sha1=" + hex.EncodeToString(mac(sha1.New, body))}, true},
		"base64":         {"hmac", "sha512", []string{"X-Sig", b64(mac(sha512.New, body))}, true},
		"a weaker hash":  {"hmac", "", []string{"X-Sig", "sha1=" + hex.EncodeToString(mac(sha1.New, body))}, false},
		"cut short":      {"hmac", "", []string{"X-Sig", hex.EncodeToString(mac(sha256.New, body)[:16])}, false},
		"stripe":         {"stripe", "", stripe(now), true},
		"stripe, old":    {"stripe", "", stripe(old), false},
		"standard":       {"standard", "", standard("webhook", now), true},
		"svix":           {"standard", "", standard("svix", now), true},
		"standard, old":  {"standard", "", standard("webhook", old), false},
		"token":          {"token", "", []string{"X-Sig", "hush"}, true},
		"token, as such": {"token", "", []string{"X-Sig", "Bearer hush"}, true},
	} {
		settings := func(secret string) config.WebhookVerify {
			if c.scheme == config.SchemeStandard {
				secret = "whsec_" + b64([]byte(secret))
			}
			return config.WebhookVerify{Scheme: c.scheme, Algorithm: c.algorithm, Secret: config.NewSecret(secret), Header: "x-sig"}
		}
		header := http.Header{}
		for i := 0; i < len(c.header); i += 2 {
			header.Set(c.header[i], c.header[i+1])
		}
		if got := isSigned(settings("hush"), header, []byte(body)); got != c.valid {
			t.Errorf("%s: got %v", name, got)
		}
		if isSigned(settings("other"), header, []byte(body)) || isSigned(settings("hush"), http.Header{}, []byte(body)) ||
			c.scheme != config.SchemeToken && isSigned(settings("hush"), header, []byte(body+" ")) {
			t.Errorf("%s: passed with another secret, no signature or another body", name)
		}
	}
}
