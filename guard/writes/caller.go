package writes

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

// credentials names what a write passes on from its client that says who the client is.
// It comes from the schema, not from a request, because @result and @token need it too.
type credentials struct {
	headers, cookies []string
	// forwardsAny is set when the write passes on anything of the client's, credential or not.
	forwardsAny bool
}

// impersonal lists the headers that many callers share, or that change between one caller's
// retries. One that ends in a hyphen stands for all that start with it.
var impersonal = []string{
	"accept", "accept-", "apollographql-client-", "b3", "baggage", "cache-control", "content-", "forwarded", "idempotency-key",
	"if-", "origin", "prefer", "referer", "request-id", "sec-", "sentry-trace", "traceparent", "tracestate",
	"user-agent", "x-amzn-trace-id", "x-b3-", "x-cloud-trace-context", "x-correlation-id", "x-datadog-",
	"x-forwarded-for", "x-forwarded-host", "x-forwarded-port", "x-forwarded-proto", "x-real-ip", "x-request-id",
}

// usualCredentials stands in for the headers of a source that can read any.
var usualCredentials = []string{"authorization", "cookie", "x-api-key"}

func credentialsOf(cfg *config.Config, field *schema.Field) credentials {
	var c credentials
	readsAnything := field.Capabilities().ReadsAnything
	for name, service := range cfg.Services {
		if name == field.Service || readsAnything {
			c.headers, c.cookies = append(c.headers, service.Forward...), append(c.cookies, service.ForwardCookies...)
		}
	}
	if readsAnything {
		c.headers = append(c.headers, usualCredentials...)
	}
	for _, e := range field.Expressions().Request {
		if e.Uses()&expr.Headers != 0 {
			names, whole := e.Members(expr.Headers)
			if c.headers = append(c.headers, names...); whole {
				c.headers = append(c.headers, usualCredentials...)
			}
		}
	}
	c.forwardsAny = len(c.headers)+len(c.cookies) > 0
	for i, name := range c.headers {
		c.headers[i] = strings.ToLower(name)
	}
	c.headers = slices.DeleteFunc(c.headers, func(name string) bool {
		return slices.ContainsFunc(impersonal, func(listed string) bool {
			return name == listed || strings.HasSuffix(listed, "-") && strings.HasPrefix(name, listed)
		})
	})
	slices.Sort(c.headers)
	slices.Sort(c.cookies)
	c.headers, c.cookies = slices.Compact(c.headers), slices.Compact(c.cookies)
	return c
}

// identify returns text that is equal for the same caller, and "" for no caller at all. It holds secrets.
func (c credentials) identify(caller *resolvers.Caller) string {
	if subject := subjectOf(caller); subject != "" {
		return "subject " + subject
	}
	var who []byte
	add := func(kind, name, text string) {
		if text != "" {
			who = strconv.AppendQuote(append(who, kind+name...), text)
		}
	}
	if caller.Verified() {
		add("claims", "", caller.Claims.String())
	}
	for _, name := range c.headers {
		add("header ", name, strings.Join(caller.Header.Values(name), ", "))
	}
	for _, name := range c.cookies {
		for _, cookie := range (&http.Request{Header: caller.Header}).CookiesNamed(name) {
			add("cookie ", name, cookie.Value)
		}
	}
	return string(who)
}

func subjectOf(caller *resolvers.Caller) string {
	if !caller.Verified() {
		return ""
	}
	return caller.Subject
}

// callerHash is salted with the operation's id, so the store does not show which writes share a caller.
func callerHash(id, who string) []byte { return hash("caller", id, who) }

func belongsTo(op *store.Operation, who string) bool {
	return bytes.Equal(op.CallerHash, callerHash(op.ID, who))
}

// hash is the form in which the store sees a secret. Its parts cannot run into each
// other. What each hash is made of is part of the store's format.
func hash(parts ...string) []byte {
	text := make([]byte, 0, 256)
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return sum[:]
}

// authorize applies a mutation's @auth to a field that serves it, which may have none of its own.
func (w *write) authorize(caller *resolvers.Caller) error {
	auth := w.field.Auth
	switch {
	case auth == nil:
		return nil
	case !caller.Verified():
		return &resolvers.Error{Code: resolvers.Unauthenticated}
	case !caller.Passes(auth):
		return &resolvers.Error{Code: resolvers.Forbidden}
	}
	return nil
}
