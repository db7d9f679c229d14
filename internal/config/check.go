package config

import (
	"net"
	"net/netip"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/problem"
)

// check validates the decoded settings, and puts them in their final form.
func (l *loader) check() {
	c := l.cfg
	if c.Supergraph != "" {
		l.addSubgraphs()
	} else if len(c.Schema) == 0 {
		l.fail("schema", "List the schema's files, as in [schema.graphqls].", "is empty")
	}
	for i, pattern := range c.Schema {
		l.required(item("schema", i), pattern)
		c.Schema[i] = c.abs(pattern)
	}
	l.checkListeners()
	l.positive("deadline", int64(c.Deadline))
	l.positive("coreDeadline", int64(c.CoreDeadline))
	l.checkStores()
	for name, service := range c.Services {
		service.Name = name
		l.checkService(join("services", name), service)
	}
	l.checkClients()
	l.checkAuth()
	if !c.Sets("limits.request") {
		c.Limits.Request = max(c.Limits.Request, 8*c.Limits.Body)
	}
	if c.Limits.Memory == DefaultLimits().Memory { // it follows the limits that it must have room for
		c.Limits.Memory = max(c.Limits.Memory, c.Limits.Response+2*c.Limits.Reply)
	}
	for field, limit := range reflect.ValueOf(c.Limits).Fields() {
		l.positive(join("limits", field.Tag.Get("yaml")), limit.Int())
	}
	l.oneOf("log.level", &c.Log.Level, logLevels...)
	l.oneOf("log.format", &c.Log.Format, logFormats...)
	if t := c.Tracing; t != nil {
		l.url("tracing.endpoint", t.Endpoint, "http", "https")
		for name, line := range t.Headers {
			l.header("tracing.headers", name, NewSecret(line))
		}
		if t.Sample < 0 || t.Sample > 1 {
			l.fail("tracing.sample", "Write 0.1 to keep one trace in ten.", "must be from 0 to 1")
		}
	}
}

func (l *loader) checkListeners() {
	c := l.cfg
	scheme := "http"
	if c.TLS != nil {
		scheme = "https"
		l.file("tls.cert", &c.TLS.Cert)
		l.file("tls.key", &c.TLS.Key)
	}
	host, port, ok := l.address("listen", c.Listen)
	if c.PublicURL != "" {
		l.baseURL("publicUrl", c.PublicURL, "http", "https")
		c.PublicURL = strings.TrimRight(c.PublicURL, "/")
	} else if ok {
		if host == "" || net.ParseIP(host).IsUnspecified() {
			host = "127.0.0.1"
		}
		c.PublicURL = scheme + "://" + net.JoinHostPort(host, port)
	}

	if IsLoopback(host) && !c.Sets("shutdown.delay") {
		c.Shutdown.Delay = 0
	}
	l.positive("shutdown.timeout", int64(c.Shutdown.Timeout))

	adminHost, adminPort, ok := l.address("admin.listen", c.Admin.Listen)
	switch {
	case !ok:
	case !IsLoopback(adminHost) && c.Admin.Token.Value() == "":
		l.fail("admin.listen", `Add admin.token: "${ADMIN_TOKEN}", or listen on 127.0.0.1.`,
			"can be reached from other machines, and has no token")
	case adminPort == port && port != "0" && adminHost == host:
		l.fail("admin.listen", "Give the admin port another number.", "is the same address as listen")
	}
}

// IsLoopback reports whether only this machine can reach host.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func (l *loader) address(path, address string) (host, port string, ok bool) {
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		l.fail(path, `Write 127.0.0.1:8080 for this machine only, or ":8080" for every network.`, "is not a host and a port")
	}
	return host, port, err == nil
}

func (l *loader) checkStores() {
	c := l.cfg
	const hint = "Write sqlite:mainstay.db, or postgres://user:password@host/database." //nolint:gosec // an example
	switch scheme, file, _ := strings.Cut(c.Store, ":"); {
	case scheme == "postgres" || scheme == "postgresql":
		if !strings.HasPrefix(file, "//") {
			l.fail("store", hint, "is not a valid URL")
		}
	case scheme != "sqlite":
		l.fail("store", hint, "names neither SQLite nor PostgreSQL")
	case file == "" || file == ":memory:":
		l.fail("store", hint, "must name a file, or a restart would forget which writes were sent")
	default:
		c.Store = "sqlite:" + c.abs(strings.TrimPrefix(file, "//"))
	}
	if c.Redis != "" && !strings.HasPrefix(c.Redis, "unix://") {
		l.url("redis", c.Redis, "redis", "rediss")
	}
	if c.Cache.Shared && c.Redis == "" && c.Knows("redis") {
		l.fail("cache.shared", "Add `redis: redis://host:6379`.", "needs a Redis to keep the answers in")
	}
}

// checkClients checks the settings that say who may ask for what.
func (l *loader) checkClients() {
	c := l.cfg
	for i, origin := range c.Origins {
		if origin == "*" {
			continue
		}
		c.Origins[i] = strings.ToLower(strings.TrimSuffix(origin, "/"))
		if u, err := url.Parse(c.Origins[i]); err != nil || u.Host == "" || u.Scheme+"://"+u.Host != c.Origins[i] {
			l.fail(item("origins", i), "Write a scheme and a host with no path, as in https://shop.example.", "is not an origin")
		}
	}
	for i, proxy := range c.TrustedProxies {
		if _, err := netip.ParsePrefix(proxy); err != nil && net.ParseIP(proxy) == nil {
			l.fail(item("trustedProxies", i), "Write 10.0.0.7 or 10.0.0.0/8.", "is neither an IP address nor a range")
		}
	}
	if c.RateLimit != nil {
		l.positive("rateLimit.requests", int64(c.RateLimit.Requests))
		l.positive("rateLimit.per", int64(c.RateLimit.Per))
		l.jq("rateLimit.key", c.RateLimit.Key, expr.Claims|expr.Headers, "Write jq over $claims or $headers, such as $claims.org.")
	}
	for i := range c.Documents.Manifests {
		l.file(item("documents.manifests", i), &c.Documents.Manifests[i])
	}
	if c.Documents.Only && len(c.Documents.Manifests) == 0 {
		l.fail("documents.only", "List the trusted documents under documents.manifests.", "would refuse every operation")
	}
}

func (l *loader) required(path, text string) bool {
	if text == "" {
		l.fail(path, "Give it a value.", "is missing or empty")
	}
	return text != ""
}

func (l *loader) positive(path string, n int64) {
	if n <= 0 {
		l.fail(path, "Give it a value above zero.", "is zero or missing")
	}
}

// oneOf also puts the word in the letter case of its choice.
func (l *loader) oneOf(path string, word *string, choices ...string) {
	if i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, *word) }); i >= 0 {
		*word = choices[i]
		return
	}
	l.fail(path, problem.Choose(*word, slices.Values(choices)), "is not one of its choices")
}

// url returns nil after reporting a mistake.
func (l *loader) url(path, text string, schemes ...string) *url.URL {
	if !l.required(path, text) {
		return nil
	}
	u, err := url.Parse(text)
	if err != nil || !slices.Contains(schemes, u.Scheme) || u.Hostname() == "" {
		l.fail(path, "Write it as "+schemes[0]+"://host:port.", "is not a URL that starts with %s://", strings.Join(schemes, ":// or "))
		return nil
	}
	return u
}

// baseURL checks a URL that paths will be added to.
func (l *loader) baseURL(path, text string, schemes ...string) {
	switch u := l.url(path, text, schemes...); {
	case u == nil:
	case u.User != nil:
		l.fail(path, "Remove them.", "holds a user name or a password")
	case strings.ContainsAny(text, "?#"):
		l.fail(path, "End it after the path.", "has a query or a fragment")
	}
}

// file makes a path absolute. Whoever reads the file reports that it is missing,
// so that a project can be checked on a machine without its keys.
func (l *loader) file(path string, file *string) {
	if l.required(path, *file) {
		*file = l.cfg.abs(*file)
	}
}

// abs resolves a path that is relative to the settings.
func (c *Config) abs(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(c.File), path)
}
