package writes

import (
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // some services still sign with it, and as an HMAC it is sound
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mainstay/mainstay/internal/config"
)

// signatureTolerance is how far from now a signed timestamp may be.
const signatureTolerance = 5 * time.Minute

// isSigned reports whether a webhook carries its service's signature.
func isSigned(v config.WebhookVerify, header http.Header, body []byte) bool {
	switch v.Scheme {
	case config.SchemeToken:
		given, secret := header.Get(v.Header), v.Secret.Value()
		return same(given, secret) || same(given, "Bearer "+secret)
	case config.SchemeStripe:
		return isSignedByStripe(v, header, body)
	case config.SchemeStandard:
		return isSignedByStandard(v, header, body)
	}
	given, mac := header.Get(v.Header), sign(v, "", body)
	if name, rest, ok := strings.Cut(given, "="); ok && slices.Contains([]string{"sha1", "sha256", "sha512"}, name) {
		given = rest
	}
	return same(strings.ToLower(given), hex.EncodeToString(mac)) || same(given, base64.StdEncoding.EncodeToString(mac))
}

// isSignedByStripe reads "t=TIME,v1=HEX,v1=HEX", over "TIME.body". There are several while a secret is being replaced.
func isSignedByStripe(v config.WebhookVerify, header http.Header, body []byte) bool {
	var timestamp string
	var signatures []string
	for part := range strings.SplitSeq(header.Get("Stripe-Signature"), ",") {
		switch name, text, _ := strings.Cut(strings.TrimSpace(part), "="); name {
		case "t":
			timestamp = text
		case "v1":
			signatures = append(signatures, text)
		}
	}
	return isRecent(timestamp) && includes(signatures, hex.EncodeToString(sign(v, timestamp+".", body)))
}

// isSignedByStandard reads "v1,BASE64 v1,BASE64", over "ID.TIME.body". Svix sends the same under its own name.
func isSignedByStandard(v config.WebhookVerify, header http.Header, body []byte) bool {
	family := "Webhook-"
	if header.Get("Webhook-Id") == "" {
		family = "Svix-"
	}
	timestamp := header.Get(family + "Timestamp")
	mac := sign(v, header.Get(family+"Id")+"."+timestamp+".", body)
	return isRecent(timestamp) &&
		includes(strings.Fields(header.Get(family+"Signature")), "v1,"+base64.StdEncoding.EncodeToString(mac))
}

func sign(v config.WebhookVerify, prefix string, body []byte) []byte {
	algorithm := sha256.New
	switch v.Algorithm {
	case "sha1":
		algorithm = sha1.New
	case "sha512":
		algorithm = sha512.New
	}
	key, _ := v.Key() // checked with the settings
	mac := hmac.New(algorithm, key)
	mac.Write([]byte(prefix))
	mac.Write(body)
	return mac.Sum(nil)
}

func isRecent(unixSeconds string) bool {
	seconds, err := strconv.ParseInt(unixSeconds, 10, 64)
	return err == nil && time.Since(time.Unix(seconds, 0)).Abs() <= signatureTolerance
}

func includes(given []string, want string) bool {
	return slices.ContainsFunc(given, func(one string) bool { return same(one, want) })
}

// same compares in constant time.
func same(given, want string) bool { return hmac.Equal([]byte(given), []byte(want)) }
