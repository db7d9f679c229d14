package telemetry

import (
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/resolvers"
)

const (
	redacted = "[redacted]"
	// shortestSecret keeps values such as "1" from blanking out half of the log.
	shortestSecret = 4
	// longestPlainValue is the longest header or parameter taken to be harmless when its name looks so.
	longestPlainValue = 15
	// maxSecrets bounds what reloads with rotated secrets can pile up. The oldest go first.
	maxSecrets = 10_000
)

var (
	secretName = regexp.MustCompile(`(?i)auth|key|token|secret|pass|cookie|session|sig|cred`)
	// callbackSecret allows for slashes that a service has escaped.
	callbackSecret = regexp.MustCompile(`(?i)(callbacks(?:\\*/|%2F))[\w.%/\\-]+`)
)

// secrets is the text that must stay out of the log. Services echo what they
// are sent, and drivers quote their URLs, so any error may hold some.
type secrets struct {
	texts    secretTexts
	replacer *strings.Replacer
	// callerHeaders names the headers in which a client's own secrets travel to services.
	callerHeaders []string
}

// with adds the secrets of cfg. The old ones stay, as calls that hold them may still be running.
func (s *secrets) with(cfg *config.Config) *secrets {
	texts, callerHeaders := slices.Clone(s.texts), []string{"Authorization", "Cookie"}
	texts.add(cfg.Admin.Token.Value())
	texts.addURL(cfg.Store)
	texts.addURL(cfg.Redis)
	if cfg.Auth != nil {
		for _, issuer := range cfg.Auth.Issuers() {
			texts.add(issuer.Secret.Value())
			texts.addURL(issuer.JWKS)
		}
	}
	if cfg.Tracing != nil {
		texts.addURL(cfg.Tracing.Endpoint)
		for name, text := range cfg.Tracing.Headers {
			texts.addNamed(name, text)
		}
	}
	for _, service := range cfg.Services {
		callerHeaders = append(callerHeaders, service.Forward...)
		for _, address := range service.URL {
			texts.addURL(address)
		}
		for name, text := range service.Headers {
			texts.addNamed(name, text.Value())
		}
		if service.OAuth2 != nil {
			texts.add(service.OAuth2.ClientSecret.Value())
			texts.addURL(service.OAuth2.TokenURL)
		}
		if service.Discovery != nil {
			for _, registry := range service.Discovery.Eureka {
				texts.addURL(registry)
			}
		}
		texts.addURL(service.Proxy)
		if service.Webhook != nil {
			texts.add(service.Webhook.Verify.Secret.Value())
		}
	}
	return newSecrets(texts, callerHeaders)
}

func newSecrets(texts secretTexts, callerHeaders []string) *secrets {
	texts = texts[max(0, len(texts)-maxSecrets):]
	return &secrets{texts: texts, replacer: texts.replacer(), callerHeaders: callerHeaders}
}

// updateSecrets replaces the secrets with what change makes of them. change may run more than once.
func (t *Telemetry) updateSecrets(change func(*secrets) *secrets) {
	for old := t.secrets.Load(); !t.secrets.CompareAndSwap(old, change(old)); {
		old = t.secrets.Load()
	}
}

// secretChanged keeps a rotated secret out of the log, and reports a file that could not be used.
func (t *Telemetry) secretChanged(change config.SecretChange) {
	if change.Err != nil {
		t.log.Warn("a secret's file cannot be used, so its last value stays", "setting", change.Setting, "error", change.Err, "hint", config.SecretFileHint)
		return
	}
	t.updateSecrets(func(old *secrets) *secrets {
		texts := slices.Clone(old.texts)
		texts.addNamed("secret", change.Value)
		return newSecrets(texts, old.callerHeaders)
	})
	t.log.Info("a secret was read again", "setting", change.Setting)
}

func (s *secrets) hide(text string) string {
	if s.replacer == nil {
		return text
	}
	return s.replacer.Replace(text)
}

// hideCaller blanks out the secrets of one request: a client's credentials, and
// the URL for a write's callback. caller may be nil.
func (s *secrets) hideCaller(text string, caller *resolvers.Caller) string {
	text = callbackSecret.ReplaceAllString(text, "${1}"+redacted)
	if caller == nil {
		return text
	}
	var texts secretTexts
	texts.add(caller.IdempotencyKey)
	for _, name := range s.callerHeaders {
		for _, line := range caller.Header[name] {
			texts.addNamed(name, line)
		}
	}
	return texts.replacer().Replace(text)
}

type secretTexts []string

// add takes a secret, also as a URL and a JSON string would spell it.
func (texts *secretTexts) add(secret string) {
	if len(secret) < shortestSecret {
		return
	}
	quoted, _ := json.Marshal(secret)
	for _, text := range []string{secret, url.QueryEscape(secret), url.PathEscape(secret), string(quoted[1 : len(quoted)-1])} {
		if !slices.Contains(*texts, text) {
			*texts = append(*texts, text)
		}
	}
}

// addNamed takes a header or a parameter that could be a secret, and the secret
// parts of such forms as "Bearer secret" and "a=secret; b=secret".
func (texts *secretTexts) addNamed(name, text string) {
	if len(text) <= longestPlainValue && !secretName.MatchString(name) {
		return
	}
	texts.add(text)
	const mostParts = 64
	for _, part := range strings.SplitN(text, ";", mostParts) {
		if at := strings.IndexAny(strings.TrimSpace(part), " ="); at >= 0 {
			texts.add(strings.TrimSpace(part)[at+1:])
		}
	}
}

func (texts *secretTexts) addURL(address string) {
	parsed, err := url.Parse(address)
	if err != nil {
		texts.add(address)
		return
	}
	password, _ := parsed.User.Password()
	texts.add(password)
	for name, values := range parsed.Query() {
		for _, text := range values {
			texts.addNamed(name, text)
		}
	}
}

// replacer tries the longest texts first, so that no secret hides only the start of another.
func (texts *secretTexts) replacer() *strings.Replacer {
	var pairs []string
	for _, text := range slices.SortedFunc(slices.Values(*texts), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		pairs = append(pairs, text, redacted)
	}
	return strings.NewReplacer(pairs...)
}
