package upstream

import (
	"maps"
	"net/http"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/resolvers/transport"
)

// Service is one service under one version of the settings. It is safe for concurrent use.
type Service struct {
	Settings *config.Service
	// ID changes whenever a setting does that could change the service's replies.
	ID string
	// RequestLimit and ReplyLimit are limits.request and limits.reply.
	RequestLimit, ReplyLimit int
	// ErrorExpr is the service's `error` setting, or nil. For GraphQL and gRPC it
	// sees no variables, because their failures may be shared between callers.
	ErrorExpr *expr.Expr

	*cluster
	static  []staticHeader
	forward []string
	cookies []string
	// sendsRequestID is set unless the settings give that header a value of their own, or an empty one.
	sendsRequestID bool
	warnings       rate.Sometimes
}

// staticHeader is one of the service's `headers`.
type staticHeader struct {
	name  string
	value config.Secret
}

// staticValue returns the value that the service's `headers` give a name, or "".
func (s *Service) staticValue(name string) string {
	for i := range s.static {
		if s.static[i].name == name {
			return s.static[i].value.Value()
		}
	}
	return ""
}

func newService(settings *config.Service, c *cluster, limits *config.Limits) *Service {
	s := &Service{
		Settings: settings, RequestLimit: int(limits.Request), ReplyLimit: int(limits.Reply),
		cluster: c, sendsRequestID: !setsHeader(settings, transport.RequestID), warnings: rate.Sometimes{Interval: 10 * time.Second},
	}
	// An empty header is left out, so that "${KEY:-}" is an optional credential.
	var written transport.Headers
	for _, name := range slices.Sorted(maps.Keys(settings.Headers)) {
		if canonical, line := http.CanonicalHeaderKey(name), settings.Headers[name]; line.Value() != "" && !slices.Contains(framing, canonical) {
			s.static = append(s.static, staticHeader{canonical, line})
			written = append(written, transport.Header{Name: canonical, Value: line.Identity()})
		}
	}
	// A header that the settings give is never the client's to replace.
	for _, name := range settings.Forward {
		name = http.CanonicalHeaderKey(name)
		if !slices.Contains(framing, name) && !written.Has(name) && !slices.Contains(s.forward, name) {
			s.forward = append(s.forward, name)
		}
	}
	if !written.Has("Cookie") {
		s.cookies = settings.ForwardCookies
	}
	if settings.Error != "" {
		s.ErrorExpr, _ = expr.Compile(settings.Error, ^expr.Inputs(0)) // the schema's checks report its mistakes
	}
	s.ID = Fingerprint(c.id, written, settings.Redirects, settings.Error, settings.ErrorCodes, settings.Keys)
	return s
}

func setsHeader(settings *config.Service, canonical string) bool {
	for name := range settings.Headers {
		if http.CanonicalHeaderKey(name) == canonical {
			return true
		}
	}
	return false
}

// Warn logs something that the service did and that no client is told of. It drops all but one line in 10 s.
func (s *Service) Warn(message string, args ...any) {
	s.warnings.Do(func() { s.logger.Warn(message, args...) })
}
