package config

import (
	"context"
	"net"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
)

// What follows changes loaded settings, before they are used, so that a test or a mock reaches nothing real.

// Isolate gives the project a store of its own in dir, no Redis and no tracing. A stand-in must never
// take a real gateway's queued writes, or leave its own for one to send. It also drops the settings that read unset variables.
func (c *Config) Isolate(dir string) {
	c.Store, c.Redis, c.Tracing = "sqlite:"+filepath.Join(dir, "mainstay.db"), "", nil
	c.Cache.Shared, c.Shutdown.Delay = false, 0
	if !c.KnowsAll("rateLimit") {
		c.RateLimit = nil
	}
	if !c.KnowsAll("trustedProxies") {
		c.TrustedProxies = nil
	}
	if !c.KnowsAll("publicUrl") {
		c.PublicURL = "http://" + Default().Listen
	}
	if !c.KnowsAll("admin") { // a token that is only its variable's name protects nothing
		c.Admin = Default().Admin
	}
}

// KnowsAll is [Config.Knows] for a setting and all that is beneath it.
func (c *Config) KnowsAll(path string) bool {
	for other, at := range c.places {
		if at.unknown && strings.HasPrefix(other, path+".") {
			return false
		}
	}
	return c.Knows(path)
}

// DialFunc opens a connection.
type DialFunc func(context.Context) (net.Conn, error)

// Replace sends all of the service's calls through dial, in the clear, and drops each setting that would reach anything
// else. The first url stays, so that paths and links do not change.
func (s *Service) Replace(dial DialFunc) {
	s.StandIn, s.URL = dial, []string{knownURL(s.URL)}
	s.Discovery, s.TLS, s.OAuth2, s.Proxy, s.HTTP2 = nil, nil, nil, "", false
	if s.Webhook != nil && s.Webhook.Check() != nil {
		s.Webhook.Verify = WebhookVerify{Scheme: SchemeStripe, Secret: NewSecret("unset")}
	}
}

// origin matches the start of a URL up to its path, though that may be written with variables.
var origin = regexp.MustCompile(`^(?:[^/]*://)?(?:\$\{[^}]*\}|[^/?])*`)

// knownURL returns the first URL, with a made-up origin if its own reads an unset variable.
func knownURL(urls []string) string {
	const unknownOrigin = "http://service.invalid"
	if len(urls) == 0 {
		return unknownOrigin
	}
	if u, err := url.Parse(urls[0]); err == nil && u.Host != "" {
		return urls[0]
	}
	return origin.ReplaceAllString(urls[0], unknownOrigin)
}

// TrustOnly has tokens verified by one secret, in place of each issuer's keys. It adds an issuer if there is only a lookup.
func (a *Auth) TrustOnly(secret string) {
	if a.Issuer == "" && len(a.OtherIssuers) == 0 {
		a.Issuer, a.Audience = "test", []string{"test"}
	}
	if a.Issuer != "" {
		a.JWKS, a.Secret, a.Algorithms = "", NewSecret(secret), nil
	}
	for i := range a.OtherIssuers {
		other := &a.OtherIssuers[i]
		other.JWKS, other.Secret, other.Algorithms = "", NewSecret(secret), nil
	}
}
