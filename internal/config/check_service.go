package config

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

const defaultRefresh = 30 * time.Second

// serviceName has no dot, which tells a service from a "Type.field" wherever both can be named.
var serviceName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]*$`)

func (l *loader) checkService(path string, s *Service) {
	if !serviceName.MatchString(s.Name) && !s.isSubgraph {
		l.fail(path, "Use letters, digits, - and _.", "is not a valid name for a service")
	}
	l.checkInstances(path, s)
	if s.Proxy != "" {
		l.url(path+".proxy", s.Proxy, "http", "https")
	}
	l.checkForwarding(path, s)
	l.checkFailureSettings(path, s)
	if s.OAuth2 != nil {
		l.checkOAuth2(path, s)
	}
	if s.Keys != "" {
		l.oneOf(path+".keys", &s.Keys, keyStyles...)
	}
	for i := range s.Proto {
		l.file(item(path+".proto", i), &s.Proto[i])
	}
	if t := s.TLS; t != nil {
		if t.CA != "" {
			l.file(path+".tls.ca", &t.CA)
		}
		if t.Cert != "" || t.Key != "" {
			l.file(path+".tls.cert", &t.Cert)
			l.file(path+".tls.key", &t.Key)
		}
	}
	if l.cfg.Sets(path + ".timeout") {
		l.positive(path+".timeout", int64(s.Timeout))
	}
	if s.Breaker.FailureRate <= 0 || s.Breaker.FailureRate > 1 {
		l.fail(path+".breaker.failureRate", "Write 0.5 for half of the calls.", "must be above 0 and at most 1")
	}
	l.positive(path+".breaker.minCalls", int64(s.Breaker.MinCalls))
	l.positive(path+".breaker.openFor", int64(s.Breaker.OpenFor))
	l.positive(path+".maxConcurrent", int64(s.MaxConcurrent))
	l.positive(path+".queueWorkers", int64(s.QueueWorkers))
	if s.Webhook != nil {
		l.checkWebhook(path+".webhook", s.Webhook)
	}
}

func (l *loader) checkInstances(path string, s *Service) {
	if len(s.URL) == 0 {
		l.fail(path+".url", "Say where the service is, as in url: http://127.0.0.1:4001.", "is missing")
	}
	for i, instance := range s.URL {
		at := path + ".url"
		if len(s.URL) > 1 {
			at = item(at, i)
		}
		// A query and a password go with every call, but a fragment is a value that was cut short.
		if l.url(at, instance, "http", "https") != nil && strings.Contains(instance, "#") {
			l.fail(at, "Write a # that is part of a password or a key as %23.", "has a fragment")
		}
	}
	d := s.Discovery
	if d == nil {
		return
	}
	path += ".discovery"
	l.positive(path+".refresh", int64(d.Refresh))
	if d.Eureka = splitZones(d.Eureka); d.Eureka != nil {
		for _, registry := range d.Eureka {
			l.url(path+".eureka", registry, "http", "https")
		}
		l.required(path+".app", d.App)
	}
	ways := slices.DeleteFunc([]bool{d.DNS || !l.cfg.Knows(path+".dns"), d.SRV != "", d.Eureka != nil}, func(set bool) bool { return !set })
	switch {
	case len(ways) != 1:
		l.fail(path, "Choose one way to find the instances.", "needs exactly one of dns, srv and eureka")
	case len(s.URL) > 1:
		l.fail(path, "Keep one url, for the scheme and the base path.", "cannot be combined with a list of instances")
	}
}

// nextZone matches a comma that a URL follows. Any other may be part of a password.
var nextZone = regexp.MustCompile(`(?i),\s*([a-z]+://)`)

// splitZones also takes URLs that are separated by commas, as in Spring's defaultZone.
func splitZones(written []string) (urls []string) {
	for _, text := range written {
		for one := range strings.SplitSeq(nextZone.ReplaceAllString(text, "\n$1"), "\n") {
			if one = strings.Trim(one, " \t,"); one != "" {
				urls = append(urls, one)
			}
		}
	}
	return urls
}

// transportHeaders describe one connection or one body, so only the gateway knows their right values.
var transportHeaders = []string{
	"Accept-Encoding", "Connection", "Content-Encoding", "Content-Length", "Expect", "Keep-Alive",
	"Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade",
}

// IsTransportHeader reports whether only the gateway can set the named header.
func IsTransportHeader(name string) bool {
	return slices.Contains(transportHeaders, http.CanonicalHeaderKey(name))
}

// neverForwarded are the headers that a client sends about its GraphQL request, with
// the reason that each would be wrong on a call to a service.
var neverForwarded = map[string]string{
	"Host":              "Each service is called under its own host.",
	"Accept":            "Set a fixed value under headers, if the service needs one.",
	"Content-Type":      "Set a fixed value under headers, if the service needs one.",
	"Cookie":            "Name the cookies to pass on under forwardCookies.",
	"Idempotency-Key":   "Set deduplicates: true, and the gateway sends a key of its own.",
	"If-None-Match":     "Use @cache, which revalidates by itself.",
	"If-Modified-Since": "Use @cache, which revalidates by itself.",
	"Range":             "Remove it.",
}

func (l *loader) checkForwarding(path string, s *Service) {
	for name, line := range s.Headers {
		l.header(path+".headers", name, line)
	}
	for i, name := range s.Forward {
		at := item(path+".forward", i)
		name = http.CanonicalHeaderKey(name)
		s.Forward[i] = name
		switch hint, owned := neverForwarded[name]; {
		case !httpguts.ValidHeaderFieldName(name) || strings.Contains(name, "*"):
			l.fail(at, "Name each header in full, as in [authorization, accept-language].", "is not a header's name")
		case owned:
			l.fail(at, hint, "names %s, which the gateway owns", name)
		case IsTransportHeader(name):
			l.fail(at, "Remove it.", "names %s, which the gateway owns", name)
		}
	}
	for i, name := range s.ForwardCookies {
		if !httpguts.ValidHeaderFieldName(name) || strings.Contains(name, "*") {
			l.fail(item(path+".forwardCookies", i), "Name each cookie in full, as in [session].", "is not a cookie's name")
		}
	}
}

func (l *loader) header(path, name string, line Secret) {
	switch at := join(path, name); {
	case !httpguts.ValidHeaderFieldName(name):
		l.fail(at, "Write `name: value`, with a space after the colon.", "is not a header's name")
	case IsTransportHeader(name):
		l.fail(at, "Remove it.", "is a header that the gateway owns")
	case checkHeaderValue(line.Value()) != nil:
		l.fail(at, "Look for a line break in the value, or at its end.", "holds a character that a header cannot carry")
	}
	line.require(checkHeaderValue)
}

func checkHeaderValue(line string) error {
	if !httpguts.ValidHeaderFieldValue(line) {
		return errors.New("it holds a line break, or another character that a header cannot carry")
	}
	return nil
}

func (l *loader) checkWebhook(path string, w *Webhook) {
	w.Verify.Secret.require(func(secret string) error {
		_, err := WebhookVerify{Scheme: w.Verify.Scheme, Secret: NewSecret(secret)}.Key()
		return err
	})
	known := *w
	if !l.cfg.Knows(path + ".verify.secret") {
		known.Verify.Secret = NewSecret("none") // fits every scheme, so that the rest is still checked
	}
	if err := known.Check(); err != nil {
		l.fail(path, "", "is not complete: %v", err)
	}
}
