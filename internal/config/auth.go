package config

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/problem"
)

// Auth says how callers are identified: by a JWT, by a lookup, or by either.
type Auth struct {
	// These describe the main issuer. All are empty when there is none.
	JWKS       string   `yaml:"jwks"`
	Secret     Secret   `yaml:"secret"`
	Issuer     string   `yaml:"issuer"`
	Audience   []string `yaml:"audience"`
	Algorithms []string `yaml:"algorithms"`

	OtherIssuers []Issuer `yaml:"otherIssuers"`
	// Cookie names a cookie that may hold the token.
	Cookie string `yaml:"cookie"`
	// Scopes is jq over the claims, or "" for the claims scope and scp.
	Scopes string      `yaml:"scopes"`
	Lookup *AuthLookup `yaml:"lookup"`
}

// Issuer says how one issuer's JWTs are verified: by JWKS or by Secret.
type Issuer struct {
	JWKS       string   `yaml:"jwks"`
	Secret     Secret   `yaml:"secret"`
	Issuer     string   `yaml:"issuer"`
	Audience   []string `yaml:"audience"`
	Algorithms []string `yaml:"algorithms"`
	// Scopes replaces [Auth.Scopes].
	Scopes string `yaml:"scopes"`
}

// AuthLookup is the call that turns an opaque token or cookie into claims. The schema's checks compile its expressions.
type AuthLookup struct {
	Service string `yaml:"service"`
	// Exactly one of Get and Post is set, to a URL template.
	Get     string `yaml:"get"`
	Post    string `yaml:"post"`
	Body    string `yaml:"body"`
	Form    string `yaml:"form"`
	Headers string `yaml:"headers"`
	// Claims is jq over the reply, or "" for the whole reply.
	Claims string `yaml:"claims"`
	// NullOn lists the statuses that mean "not signed in".
	NullOn []int         `yaml:"nullOn"`
	TTL    time.Duration `yaml:"ttl"`
	// MaxMisses is how many lookups a second may be spent on credentials that turn out to be nobody's.
	MaxMisses int `yaml:"maxMisses"`
}

func defaultAuthLookup() *AuthLookup { return &AuthLookup{TTL: 30 * time.Second, MaxMisses: 100} }

// LookupIssuer stands in for the issuer of the callers that a lookup identifies.
const LookupIssuer = "lookup"

// Issuers returns the main issuer, if there is one, and then the others, each with the Scopes that apply to it.
func (a *Auth) Issuers() []Issuer {
	all := slices.Clone(a.OtherIssuers)
	if a.JWKS != "" || a.Secret.Value() != "" {
		all = slices.Insert(all, 0, a.mainIssuer())
	}
	for i := range all {
		all[i].Scopes = cmp.Or(all[i].Scopes, a.Scopes)
	}
	return all
}

func (a *Auth) mainIssuer() Issuer {
	return Issuer{JWKS: a.JWKS, Secret: a.Secret, Issuer: a.Issuer, Audience: a.Audience, Algorithms: a.Algorithms, Scopes: a.Scopes}
}

func (l *loader) checkAuth() {
	a := l.cfg.Auth
	if a == nil {
		return
	}
	hasMain := slices.ContainsFunc([]string{"auth.jwks", "auth.secret", "auth.issuer", "auth.audience", "auth.algorithms"}, l.cfg.Sets)
	if hasMain || a.Lookup == nil && len(a.OtherIssuers) == 0 {
		l.checkIssuer("auth", a.mainIssuer())
	} else {
		l.jq("auth.scopes", a.Scopes, expr.Claims, scopesHint)
	}
	taken := []string{a.Issuer, LookupIssuer}
	for i, other := range a.OtherIssuers {
		path := item("auth.otherIssuers", i)
		if l.checkIssuer(path, other); other.Issuer != "" && slices.Contains(taken, other.Issuer) {
			l.fail(path+".issuer", "Name each issuer once. Its audience may be a list.", "is in use already")
		}
		taken = append(taken, other.Issuer)
	}
	if a.Cookie != "" && !httpguts.ValidHeaderFieldName(a.Cookie) {
		l.fail("auth.cookie", "Name one cookie, as in id_token.", "is not a cookie's name")
	}
	if a.Lookup != nil {
		l.checkAuthLookup(a.Lookup)
	}
}

const (
	// minSecret is the shortest HMAC key that RFC 7518 allows, in bytes.
	minSecret  = 32
	scopesHint = "Write jq over the claims, such as .permissions or .realm_access.roles."
)

func (l *loader) checkIssuer(path string, issuer Issuer) {
	l.required(path+".issuer", issuer.Issuer)
	if len(issuer.Audience) == 0 || slices.Contains(issuer.Audience, "") {
		l.required(path+".audience", "")
	}
	l.jq(path+".scopes", issuer.Scopes, expr.Claims, scopesHint)
	algorithms := publicKeyAlgorithms
	switch {
	case (issuer.JWKS == "") == (issuer.Secret.Value() == ""):
		l.fail(path, "Set jwks to the URL of the issuer's keys, or secret to a shared secret.", "needs exactly one of jwks and secret")
		return
	case issuer.JWKS != "":
		l.url(path+".jwks", issuer.JWKS, "https", "http")
	default:
		algorithms = secretAlgorithms
		if issuer.Secret.require(checkSecretLength); checkSecretLength(issuer.Secret.Value()) != nil {
			l.fail(path+".secret", "Make one with `openssl rand -hex 32`.", "is shorter than %d bytes, so it can be guessed", minSecret)
		}
	}
	for i := range issuer.Algorithms {
		l.oneOf(item(path+".algorithms", i), &issuer.Algorithms[i], algorithms...)
	}
}

func checkSecretLength(secret string) error {
	if len(secret) < minSecret {
		return fmt.Errorf("it is shorter than %d bytes, so it can be guessed", minSecret)
	}
	return nil
}

func (l *loader) checkAuthLookup(lookup *AuthLookup) {
	const path = "auth.lookup"
	if l.required(path+".service", lookup.Service) && l.cfg.Services[lookup.Service] == nil && l.cfg.Knows("services") {
		l.fail(path+".service", problem.DidYouMean(lookup.Service, maps.Keys(l.cfg.Services), "Add it under `services`."), "names no service")
	}
	l.positive(path+".ttl", int64(lookup.TTL))
	l.positive(path+".maxMisses", int64(lookup.MaxMisses))
	for i, status := range lookup.NullOn {
		if status < 200 || status > 499 {
			l.fail(item(path+".nullOn", i), "List statuses, as in [401, 403, 404]. An outage never means signed out.", "is not a status from 200 to 499")
		}
	}
	// RFC 7662 posts a form, and keeps 401 for when the gateway's own credentials are wrong.
	if !l.cfg.Sets(path+".nullOn") && lookup.Form == "" {
		lookup.NullOn = []int{http.StatusUnauthorized, http.StatusForbidden}
	}
	switch {
	case (lookup.Get == "") == (lookup.Post == ""):
		l.fail(path, "Write one method with its URL, as in get: /me.", "needs exactly one of get and post")
	case lookup.Body != "" && lookup.Form != "":
		l.fail(path+".form", "Keep one of them.", "cannot be sent along with a body")
	case lookup.Get != "" && lookup.Body+lookup.Form != "":
		l.fail(path+".get", "Use post.", "cannot carry a body")
	}
}

// jq checks an expression, which may be left out.
func (l *loader) jq(path, source string, allowed expr.Inputs, hint string) {
	if source == "" {
		return
	}
	if _, err := expr.Compile(source, allowed); err != nil {
		l.fail(path, hint, "cannot be compiled: %v", err)
	}
}
