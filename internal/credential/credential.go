// Package credential says what a client's header tells about its caller. Caching,
// keyed writes and the reading of a service's 401 or 429 all ask here, so they agree.
package credential

import (
	"regexp"
	"slices"
	"strings"
)

// Kind is what a header says about a caller. Each kind says more than the one before.
type Kind uint8

const (
	// Tracing headers label one request, and never change its answer.
	Tracing Kind = iota
	// Preference headers may change the answer but name nobody: many callers share a
	// value, and one caller's may change between retries.
	Preference
	// Unknown headers might name the caller, and might be easy to guess.
	Unknown
	// Proof headers hold a secret that shows who the caller is.
	Proof
)

// In these lists, a name that ends in a hyphen stands for all that start with it.
//
// A stored write's caller is a hash of its Unknown and Proof headers, so moving a
// name into or out of tracing or preference changes the store's format.
var (
	tracing = []string{
		"b3", "idempotency-key", "request-id", "sentry-trace", "traceparent", "tracestate", "x-amzn-trace-id",
		"x-b3-", "x-cloud-trace-context", "x-correlation-id", "x-datadog-", "x-request-id",
	}
	preference = []string{
		"accept", "accept-", "apollographql-client-", "baggage", "cache-control", "content-", "forwarded", "if-",
		"origin", "prefer", "referer", "sec-", "user-agent",
		"x-forwarded-for", "x-forwarded-host", "x-forwarded-port", "x-forwarded-proto", "x-real-ip",
	}
	proof = []string{
		"api-key", "authorization", "cf-access-jwt-assertion", "cookie", "private-token", "x-access-token",
		"x-amzn-oidc-accesstoken", "x-amzn-oidc-data", "x-api-key", "x-auth-token", "x-forwarded-access-token",
		"x-goog-iap-jwt-assertion", "x-session-token", "x-vault-token",
	}
)

// KindOf classifies a header, in any letter case. declared is a service's
// `credentials`: the headers that are proof for it, beyond the well-known ones.
func KindOf(name string, declared []string) Kind {
	name = strings.ToLower(name)
	matches := func(listed string) bool {
		return name == listed || strings.HasSuffix(listed, "-") && strings.HasPrefix(name, listed)
	}
	switch {
	case slices.ContainsFunc(declared, func(d string) bool { return strings.EqualFold(d, name) }), slices.ContainsFunc(proof, matches):
		return Proof
	case slices.ContainsFunc(tracing, matches):
		return Tracing
	case slices.ContainsFunc(preference, matches):
		return Preference
	}
	return Unknown
}

// TellsApart reports whether callers who differ in the header must not share an answer.
func TellsApart(name string) bool { return KindOf(name, nil) != Tracing }

// Proves reports whether the header shows who the caller is. See [KindOf] for declared.
func Proves(name string, declared []string) bool { return KindOf(name, declared) == Proof }

var secretWords = regexp.MustCompile(`(?i)auth|token|key|secret|session|jwt|credential|password|signature|assertion`)

// LooksLikeProof reports whether a header that is not a well-known one has the name of a credential.
func LooksLikeProof(name string) bool {
	return KindOf(name, nil) == Unknown && secretWords.MatchString(name) && !IsCSRFToken(name)
}

// IsCSRFToken reports whether a header or a cookie has the name of a CSRF token, which goes with a session and names nobody.
func IsCSRFToken(name string) bool { return strings.Contains(strings.ToLower(name), "srf") }
