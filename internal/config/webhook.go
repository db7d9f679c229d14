package config

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/mainstay/mainstay/internal/expr"
)

// Webhook describes the signed, account-wide webhook that a service sends.
type Webhook struct {
	Verify WebhookVerify `yaml:"verify"`
	// Match is a jq expression that gives, from a webhook's body, the id that ties it to an operation.
	Match string `yaml:"match"`
	// ID gives the same id from the service's reply to the write. It defaults to Match, or else ".id".
	ID string `yaml:"id"`
}

// WebhookVerify says how a webhook's signature is checked.
type WebhookVerify struct {
	// Scheme is one of the Scheme constants. It defaults to [SchemeHMAC].
	Scheme string `yaml:"scheme"`
	Secret Secret `yaml:"secret"`
	// Header holds the signature. Only [SchemeHMAC] and [SchemeToken] need it.
	Header string `yaml:"header"`
	// Algorithm is the hash of [SchemeHMAC]: "sha256" (the default), "sha1" or "sha512".
	Algorithm string `yaml:"algorithm"`
}

// The signature schemes.
const (
	// SchemeHMAC is an HMAC of the body in hex or base64, perhaps after "sha256=".
	SchemeHMAC = "hmac"
	// SchemeStandard is Standard Webhooks, and SchemeStripe the Stripe-Signature header.
	SchemeStandard = "standard"
	SchemeStripe   = "stripe"
	// SchemeToken is the secret itself in a header.
	SchemeToken = "token"
)

// Check returns the first mistake in the settings.
func (w *Webhook) Check() error {
	if err := w.Verify.check(); err != nil {
		return err
	}
	_, _, err := w.Compile()
	return err
}

// Compile returns Match and ID as expressions.
func (w *Webhook) Compile() (match, id *expr.Expr, err error) {
	if w.Match == "" {
		return nil, nil, errors.New(`match is missing: give the jq expression that finds the write's id in a webhook, such as ".data.id"`)
	}
	if match, err = expr.Compile(w.Match, expr.Dot); err != nil {
		return nil, nil, fmt.Errorf("match: %w", err)
	}
	source := w.ID
	if source == "" {
		source = "(" + w.Match + "\n)? // .id"
	}
	if id, err = expr.Compile(source, expr.Dot|expr.Args); err != nil {
		return nil, nil, fmt.Errorf("id: %w", err)
	}
	return match, id, nil
}

// Key returns the bytes that signatures are made with.
func (v WebhookVerify) Key() ([]byte, error) {
	if v.Scheme != SchemeStandard {
		return []byte(v.Secret.Value()), nil
	}
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(v.Secret.Value(), "whsec_"))
	if err != nil || len(key) == 0 {
		return nil, errors.New("verify.secret is not base64, as the standard scheme needs: copy it whole, with its whsec_")
	}
	return key, nil
}

func (v WebhookVerify) check() error {
	if v.Secret.Value() == "" {
		return errors.New("verify.secret is missing: without it anyone could finish a write")
	}
	switch v.Scheme {
	case "", SchemeHMAC, SchemeToken:
		if v.Header == "" {
			return errors.New("verify.header is missing: name the header that holds the signature")
		}
	case SchemeStandard, SchemeStripe:
	default:
		return fmt.Errorf("verify.scheme is %q: use hmac, standard, stripe or token", v.Scheme)
	}
	switch v.Algorithm {
	case "", "sha256":
	case "sha1", "sha512":
		if v.Scheme != "" && v.Scheme != SchemeHMAC {
			return errors.New("verify.algorithm is only for the hmac scheme: remove it")
		}
	default:
		return fmt.Errorf("verify.algorithm is %q: use sha256, sha1 or sha512", v.Algorithm)
	}
	_, err := v.Key()
	return err
}
