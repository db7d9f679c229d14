package openapi

import (
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mainstay/mainstay/cli/internal/importer/openapi/internal/spec"
)

// isCredential reports whether a parameter only repeats an API key of the operation.
func (op *operation) isCredential(p *spec.Parameter) bool {
	return slices.ContainsFunc(op.Security, func(scheme spec.SecurityScheme) bool {
		return scheme.Type == "apikey" && scheme.In == p.In && strings.EqualFold(scheme.Name, p.Name)
	})
}

// addSecurity adds the credentials that an operation takes to the settings.
func (b *builder) addSecurity(op *operation) {
	for _, scheme := range op.Security {
		switch kind, subject := scheme.Type+" "+scheme.In+scheme.Scheme, "security "+scheme.ID; {
		case kind == "apikey query" && scheme.Name != "":
			b.Service.AddQuery(scheme.Name)
		case kind == "apikey header" && strings.EqualFold(scheme.Name, "authorization"):
			b.Service.AddHeader("authorization", "SCHEME KEY")
		case kind == "apikey header" && httpguts.ValidHeaderFieldName(scheme.Name):
			b.Service.AddHeader(scheme.Name, "")
		case kind == "apikey cookie":
			b.Service.AddHeader("cookie", scheme.Name+"=VALUE")
		case kind == "http basic":
			b.Service.AddHeader("authorization", "Basic BASE64")
		case kind == "http bearer":
			b.Service.AddHeader("authorization", "Bearer TOKEN")
		case scheme.Type == "oauth2" || scheme.Type == "openidconnect":
			b.Service.AddHeader("authorization", "Bearer TOKEN")
			b.Schema.Note(subject, "set %s, or have the gateway fetch tokens with `oauth2` in the settings", b.Service.Variable("authorization"))
		case scheme.Type == "mutualtls":
			b.Schema.Note(subject, "give the service a client certificate under `tls`")
		default:
			b.Schema.Note(subject, "is not set up, as the gateway does not speak this scheme")
		}
	}
}

// forward passes on the client's own cookie or Authorization header for a parameter that names it.
func (b *builder) forward(p *spec.Parameter) {
	switch {
	case p.In == spec.InCookie && httpguts.ValidHeaderFieldName(p.Name) && !strings.ContainsAny(p.Name, "*$"):
		b.Service.ForwardCookie(p.Name)
	case p.In == spec.InHeader && strings.EqualFold(p.Name, "authorization"):
		b.Service.Forward("authorization")
	}
}
