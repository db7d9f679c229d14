package schema

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/credential"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/route"
)

// AuthLookup is the call of the `auth.lookup` setting.
type AuthLookup struct {
	// Field is the @http field that the call amounts to. It belongs to no type, and its value is the claims.
	Field *Field
	// Headers and Cookies name the credentials that it asks about. A request with none of them is anonymous.
	Headers, Cookies []string
	// ReadsToken is set when it asks about $args.token: the bearer token, or else the value of auth.cookie.
	ReadsToken bool
}

const (
	authLookupPath   = "auth.lookup"
	authLookupInputs = expr.Args | expr.Headers
)

// buildAuthLookup returns nil when the settings have no usable lookup.
func (l *loader) buildAuthLookup() *AuthLookup {
	if l.cfg.Auth == nil || l.cfg.Auth.Lookup == nil {
		return nil
	}
	settings, before := l.cfg.Auth.Lookup, len(l.problems)
	service, source := l.cfg.Services[settings.Service], l.buildAuthLookupSource(settings)
	if service == nil || source.URL == nil || len(l.problems) > before {
		return nil
	}
	if service.Status != "" {
		source.Status, _ = l.compile(service.Status, replyInputs) // checkServices reports the error
	}
	lookup := &AuthLookup{Field: &Field{
		Def: &ast.FieldDefinition{Type: ast.NamedType("Claims", nil)}, Coordinate: authLookupPath,
		Source: source, Service: settings.Service, Core: true, Timeout: service.Timeout,
	}}
	var read []string
	for _, e := range source.Expressions().Request {
		names, _ := e.Members(expr.Headers)
		read = append(read, names...)
		if args, _ := e.Members(expr.Args); slices.ContainsFunc(args, func(name string) bool { return name != "token" }) {
			l.failAuthLookup("", "reads an argument that does not exist", "The only one is $args.token.")
			return nil
		}
	}
	lookup.Headers, lookup.ReadsToken = credentialsAmong(read, service), lookup.Field.RequestInputs()&expr.Args != 0
	if lookup.ReadsToken || lookup.Headers != nil {
		return lookup // What the service is forwarded besides may be for its other fields.
	}
	lookup.Headers, lookup.Cookies = credentialsAmong(service.Forward, service), service.ForwardCookies
	if len(lookup.Headers)+len(lookup.Cookies) == 0 {
		l.failAuthLookup("", "sends none of the caller's credentials",
			"Give the service `forward: [authorization]` or `forwardCookies`, or send $args.token. Name a header of your own in its `credentials`.")
	}
	return lookup
}

func credentialsAmong(headers []string, service *config.Service) (names []string) {
	for _, name := range headers {
		if credential.Proves(name, service.Credentials) {
			names = append(names, http.CanonicalHeaderKey(name))
		}
	}
	return names
}

func (l *loader) buildAuthLookupSource(settings *config.AuthLookup) *HTTP {
	compile := func(setting, text string, allowed expr.Inputs) *expr.Expr {
		if text == "" {
			return nil
		}
		e, err := l.compile(text, allowed)
		if err != nil {
			l.failAuthLookup(setting, "cannot be compiled: "+err.Error(), "Write one jq expression, such as {token: $args.token} or {sub: .login}.")
		}
		return e
	}
	source := &HTTP{
		Method: http.MethodGet, NullOn: settings.NullOn,
		Headers: compile(".headers", settings.Headers, authLookupInputs), Select: compile(".claims", settings.Claims, expr.Response),
	}
	switch {
	case settings.Form != "":
		source.Body, source.Encoding = compile(".form", settings.Form, authLookupInputs), FormBody
	case settings.Body != "":
		source.Body, source.Encoding = compile(".body", settings.Body, authLookupInputs), JSONBody
	}
	setting := ".get"
	if settings.Post != "" {
		source.Method, setting = http.MethodPost, ".post"
	}
	var err error
	if text := cmp.Or(settings.Post, settings.Get); text != "" {
		if source.URL, err = route.Parse(text, authLookupInputs); err != nil {
			l.failAuthLookup(setting, "is not a URL template: "+err.Error(), `Write a path, as in /me or "/sessions/{$args.token}".`)
		}
	}
	return source
}

// failAuthLookup reports a mistake in a setting, such as ".claims", or in the whole lookup when that is "".
func (l *loader) failAuthLookup(setting, message, hint string) {
	if path := authLookupPath + setting; l.cfg.Knows(path) {
		l.problems = append(l.problems, l.cfg.Problem(path, path+" "+message, hint))
	}
}
