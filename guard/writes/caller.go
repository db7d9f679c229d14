package writes

import (
	"bytes"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/credential"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

// callerInputs names the headers and cookies by which a write tells its callers apart.
// It comes from the schema, not from a request, because @result and @token need it too.
type callerInputs struct {
	headers, cookies []string
	// declared is the `credentials` setting of the services concerned.
	declared []string
	// forwardsAny is set when the write passes on any header or cookie, even one that names nobody.
	forwardsAny bool
}

// usualCredentials are the headers that name the caller for a source that can read any.
var usualCredentials = []string{"authorization", "cookie", "x-api-key"}

func callerInputsOf(cfg *config.Config, field *schema.Field) (c callerInputs) {
	readsAnything := field.Capabilities().ReadsAnything
	for name, service := range cfg.Services {
		if name == field.Service || readsAnything {
			c.headers, c.cookies = append(c.headers, service.Forward...), append(c.cookies, service.ForwardCookies...)
			c.declared = append(c.declared, service.Credentials...)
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
	c.headers = slices.DeleteFunc(c.headers, func(name string) bool { return credential.KindOf(name, c.declared) < credential.Unknown })
	slices.Sort(c.headers)
	slices.Sort(c.cookies)
	c.headers, c.cookies = slices.Compact(c.headers), slices.Compact(c.cookies)
	return c
}

// identity says who a caller is. Each text is equal for the same caller, and holds
// secrets. They differ only when the write can read the whole Cookie header.
type identity struct {
	// proven is set when the caller showed a secret, so that nobody else can pose as them.
	proven bool
	// strict has every cookie but the trackers, as any of them might be the session. It guards a key that can be guessed.
	strict string
	// lenient has only the session cookies of a proven caller. It guards a key, a token or an id that is itself a secret.
	lenient string
	// whole has every cookie, as do the operations and tokens from before the store's migration 3.
	whole string
}

func (c callerInputs) identify(caller *resolvers.Caller) identity {
	if subject := subjectOf(caller); subject != "" {
		text := "subject " + subject
		return identity{proven: true, strict: text, lenient: text, whole: text}
	}
	var id identity
	id.whole, id.proven = c.describe(caller, credential.Tracing)
	id.strict, id.lenient = id.whole, id.whole
	if slices.Contains(c.headers, "cookie") {
		id.strict, _ = c.describe(caller, credential.Unknown)
		if id.lenient = id.strict; id.proven {
			id.lenient, _ = c.describe(caller, credential.Proof)
		}
	}
	return id
}

// describe returns a caller's text, which is part of the store's format, and whether it
// holds any proof. Of the Cookie header it takes the cookies of kind minCookie and above.
func (c callerInputs) describe(caller *resolvers.Caller, minCookie credential.Kind) (_ string, proven bool) {
	var text []byte
	add := func(label, content string, isProof bool) {
		if content != "" {
			text, proven = strconv.AppendQuote(append(text, label...), content), proven || isProof
		}
	}
	if caller.Verified() {
		add("claims", caller.Claims.String(), true)
	}
	for _, name := range c.headers {
		lines, isProof := caller.Header.Values(name), credential.Proves(name, c.declared)
		if name == "cookie" {
			isProof = len(c.cookiesIn(lines, credential.Proof)) > 0
			if minCookie > credential.Tracing {
				lines = []string{strings.Join(c.cookiesIn(lines, minCookie), "; ")}
			}
		}
		add("header "+name, strings.Join(lines, ", "), isProof)
	}
	for _, name := range c.cookies {
		for _, cookie := range (&http.Request{Header: caller.Header}).CookiesNamed(name) {
			add("cookie "+name, cookie.Value, true)
		}
	}
	return string(text), proven
}

// cookiesIn returns the name=value pairs of kind least and above. net/http's parser
// would drop a value that it finds malformed, and that may be the one that names the caller.
func (c callerInputs) cookiesIn(lines []string, least credential.Kind) (pairs []string) {
	for pair := range strings.SplitSeq(strings.Join(lines, ";"), ";") {
		pair = strings.TrimSpace(pair)
		name, content, hasValue := strings.Cut(pair, "=")
		if pair != "" && (content != "" || !hasValue) && credential.KindOfCookie(name, c.cookies) >= least {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

// texts returns each text under which the caller may have been stored.
func (id identity) texts() []string { return slices.Compact([]string{id.lenient, id.strict, id.whole}) }

// owns reports whether the caller made op.
func (id identity) owns(op *store.Operation) bool {
	return slices.ContainsFunc(id.texts(), func(text string) bool { return bytes.Equal(op.CallerHash, callerHash(op.ID, text)) })
}

func subjectOf(caller *resolvers.Caller) string {
	if !caller.Verified() {
		return ""
	}
	return resolvers.Qualify(caller.Issuer, caller.Subject)
}
