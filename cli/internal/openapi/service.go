package openapi

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"golang.org/x/net/http/httpguts"
)

// service is the service's entry in the settings.
type service struct {
	name string
	// server is the URL that the description gives, and url the default in the settings.
	server, url          string
	snakeCase            bool
	forward, cookies     []string
	inHeaders, inQueries []credential
}

// credential is a secret that the settings read from the environment.
type credential struct {
	name, variable string
	// forms says how the value is written, as in "Bearer TOKEN".
	forms []string
}

// unknownHost stands in when the description does not say where the service is.
const unknownHost = "http://127.0.0.1:4001"

func (im *importer) newService(name string) *service {
	s := &service{name: name, server: serverURL(im.doc.Servers)}
	address, err := url.Parse(s.server)
	if err != nil {
		address = &url.URL{}
	}
	// A URL's user and query could hold secrets, and the settings read "$" as a variable.
	path := strings.ReplaceAll(strings.TrimSuffix(address.EscapedPath(), "/"), "$", "%24")
	if scheme := cmp.Or(address.Scheme, "https"); address.Host != "" && !strings.Contains(address.Host, "$") && (scheme == "http" || scheme == "https") {
		s.url = scheme + "://" + address.Host + path
	} else {
		s.url = strings.TrimSuffix(unknownHost+"/"+strings.TrimLeft(path, "./"), "/")
		im.note("servers", "no host is given, so set %s", s.variable("url"))
	}
	return s
}

// serverURL returns the first server's URL, with its variables at their defaults.
// It prefers the same server over HTTPS.
func serverURL(servers openapi3.Servers) string {
	if len(servers) == 0 || servers[0] == nil {
		return ""
	}
	first := servers[0]
	secure := "https:" + strings.TrimPrefix(first.URL, "http:")
	if i := slices.IndexFunc(servers, func(s *openapi3.Server) bool { return s != nil && s.URL == secure }); i >= 0 {
		first = servers[i]
	}
	return placeholder.ReplaceAllStringFunc(first.URL, func(match string) string {
		if variable := first.Variables[match[1:len(match)-1]]; variable != nil {
			return variable.Default
		}
		return match
	})
}

// variable names an environment variable of this service.
func (s *service) variable(subject string) string {
	return strings.ToUpper(strings.Join(slices.Concat(words(s.name), words(subject)), "_"))
}

func (s *service) variables() []string {
	all := []string{s.variable("url")}
	for _, c := range slices.Concat(s.inQueries, s.inHeaders) {
		all = append(all, c.variable)
	}
	return slices.Compact(all)
}

// forwardParameter passes on the client's own cookie or Authorization header for a parameter that names it.
func (s *service) forwardParameter(p *openapi3.Parameter) {
	switch {
	case p.In == openapi3.ParameterInCookie && httpguts.ValidHeaderFieldName(p.Name) && !slices.Contains(s.cookies, p.Name):
		s.cookies = append(s.cookies, p.Name)
	case p.In == openapi3.ParameterInHeader && strings.EqualFold(p.Name, "authorization"):
		s.forward = []string{"authorization"}
	}
}

// schemes returns the security schemes that an operation takes, by name.
func (im *importer) schemes(op *operation) map[string]*openapi3.SecurityScheme {
	requirements := im.doc.Security
	if op.Security != nil {
		requirements = *op.Security
	}
	schemes := map[string]*openapi3.SecurityScheme{}
	for _, requirement := range requirements {
		for name := range requirement {
			schemes[name] = &openapi3.SecurityScheme{}
			if ref := im.doc.Components.SecuritySchemes[name]; ref != nil && ref.Value != nil {
				schemes[name] = ref.Value
			}
		}
	}
	return schemes
}

// isCredential reports whether a parameter only repeats an API key of the operation.
func (im *importer) isCredential(op *operation, p *openapi3.Parameter) bool {
	for _, scheme := range im.schemes(op) {
		if scheme.Type == "apiKey" && scheme.In == p.In && strings.EqualFold(scheme.Name, p.Name) {
			return true
		}
	}
	return false
}

// addSecurity adds the credentials that an operation takes to the settings.
func (im *importer) addSecurity(op *operation) {
	s, schemes := im.service, im.schemes(op)
	for _, name := range sortedKeys(schemes) {
		scheme := schemes[name]
		switch kind := strings.ToLower(scheme.Type + " " + scheme.In + scheme.Scheme); {
		case kind == "apikey query":
			s.add(&s.inQueries, scheme.Name, "")
		case kind == "apikey header" && httpguts.ValidHeaderFieldName(scheme.Name):
			s.add(&s.inHeaders, strings.ToLower(scheme.Name), "")
		case kind == "apikey cookie":
			s.add(&s.inHeaders, "cookie", scheme.Name+"=VALUE")
		case kind == "http basic":
			s.add(&s.inHeaders, "authorization", "Basic BASE64")
		case kind == "http bearer":
			s.add(&s.inHeaders, "authorization", "Bearer TOKEN")
		case scheme.Type == "oauth2" || scheme.Type == "openIdConnect":
			s.add(&s.inHeaders, "authorization", "Bearer TOKEN")
			im.note("security "+name, "the gateway fetches no tokens; set %s, or forward each caller's own", s.variable("authorization"))
		case scheme.Type == "mutualTLS":
			im.note("security "+name, "give the service a client certificate under `tls`")
		default:
			im.note("security "+name, "left out, as the gateway does not speak this scheme")
		}
	}
}

func (s *service) add(list *[]credential, name, form string) {
	i := slices.IndexFunc(*list, func(c credential) bool { return c.name == name })
	if i < 0 {
		i, *list = len(*list), append(*list, credential{name: name, variable: s.variable(strings.TrimPrefix(name, "x-"))})
	}
	if c := &(*list)[i]; form != "" && !slices.Contains(c.forms, quote(form)) {
		c.forms = append(c.forms, quote(form))
	}
}

// lines returns the entry as YAML, with each level set in by indent.
func (s *service) lines(indent string) []string {
	address := fmt.Appendf(nil, "${%s:-%s}", s.variable("url"), s.url)
	for i, c := range s.inQueries {
		address = fmt.Appendf(address, "%c%s=${%s:-}", "?&"[min(i, 1)], url.QueryEscape(c.name), c.variable)
	}
	lines := []string{yamlText(s.name) + ":", indent + "url: " + string(address)}
	add := func(format string, args ...any) { lines = append(lines, indent+fmt.Sprintf(format, args...)) }
	if s.snakeCase {
		add("keys: snake_case")
	}
	if s.forward != nil {
		add("forward: [%s]", strings.Join(s.forward, ", "))
	}
	if s.cookies != nil {
		add("forwardCookies: %s", quote(s.cookies))
	}
	if s.inHeaders != nil {
		add("# These go with every caller's requests, unless empty. To send each")
		add("# caller's own instead, list the header under `forward`.")
		add("headers:")
	}
	for _, c := range s.inHeaders {
		comment := ""
		if c.forms != nil {
			comment = " # " + strings.Join(c.forms, " or ")
		}
		add("%s%s: ${%s:-}%s", indent, yamlText(c.name), c.variable, comment)
	}
	return lines
}

func yamlText(text string) string {
	if serviceName.MatchString(text) && !slices.Contains([]string{"null", "true", "false"}, strings.ToLower(text)) {
		return text
	}
	return quote(text)
}
