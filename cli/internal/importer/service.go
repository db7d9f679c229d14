package importer

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/jq"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/naming"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/problem"
)

// Service is the service's entry in the settings. It holds no secret, only the variables for them.
type Service struct {
	SnakeCase bool
	// Descriptors is a gRPC service's descriptor set, which is written beside its schema.
	Descriptors []byte

	name, url            string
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

// SetURL sets the default for the service's URL, and reports whether address has a host. Without one, it gives only the base path.
func (s *Service) SetURL(address string) (hasHost bool) {
	parsed, err := url.Parse(address)
	if err != nil {
		parsed = &url.URL{}
	}
	// A URL's user and query could hold secrets, and the settings read "$" as a variable.
	path, scheme := strings.ReplaceAll(parsed.EscapedPath(), "$", "%24"), cmp.Or(parsed.Scheme, "https")
	if hasHost = parsed.Host != "" && !strings.Contains(parsed.Host, "$") && (scheme == "http" || scheme == "https"); hasHost {
		s.url = scheme + "://" + parsed.Host + path
	} else {
		s.url = strings.TrimSuffix(unknownHost+"/"+strings.TrimLeft(path, "./"), "/")
	}
	return hasHost
}

// URL returns the default for the service's URL.
func (s *Service) URL() string { return s.url }

// Variable names an environment variable of this service.
func (s *Service) Variable(subject string) string {
	return strings.ToUpper(strings.Join(slices.Concat(naming.Words(s.name), naming.Words(subject)), "_"))
}

// Forward passes on a header of each caller's own.
func (s *Service) Forward(header string) { s.forward = withItem(s.forward, header) }

// ForwardCookie passes on a cookie of each caller's own.
func (s *Service) ForwardCookie(name string) { s.cookies = withItem(s.cookies, name) }

// AddHeader adds a credential that goes in a header. form, if any, says how its value is written.
func (s *Service) AddHeader(name, form string) { s.add(&s.inHeaders, strings.ToLower(name), form) }

// AddQuery adds a credential that goes in the URL.
func (s *Service) AddQuery(name string) { s.add(&s.inQueries, name, "") }

func (s *Service) add(list *[]credential, name, form string) {
	i := slices.IndexFunc(*list, func(c credential) bool { return c.name == name })
	if i < 0 {
		i, *list = len(*list), append(*list, credential{name: name, variable: s.Variable(strings.TrimPrefix(strings.TrimPrefix(name, "x-"), s.name+"-"))})
	}
	if c := &(*list)[i]; form != "" {
		c.forms = withItem(c.forms, jq.Quote(form))
	}
}

func withItem(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func (s *Service) descriptorFile() string { return s.name + ".binpb" }

// variables lists each variable once, though a key may go in both a header and the URL.
func (s *Service) variables() []Variable {
	all := []Variable{{s.Variable("url"), "by default " + s.url}}
	for i, c := range slices.Concat(s.inHeaders, s.inQueries) {
		hint := "if set, the header " + c.name
		if i >= len(s.inHeaders) {
			hint = "if set, the parameter " + c.name
		} else if c.forms != nil {
			hint += ", as " + strings.Join(c.forms, " or ")
		}
		if !slices.ContainsFunc(all, func(v Variable) bool { return v.Name == c.variable }) {
			all = append(all, Variable{c.variable, hint})
		}
	}
	return all
}

// missingFrom warns of each cookie that the schema needs forwarded and that the settings lack, since an update leaves them alone.
func (s *Service) missingFrom(cfg *config.Config) (problems problem.List) {
	for _, name := range s.cookies {
		if !slices.Contains(cfg.Services[s.name].ForwardCookies, name) {
			missing := cfg.Problem("services."+s.name, "the service takes the cookie "+name+", which is not forwarded", "Add it to forwardCookies, if callers have it.")
			missing.Warning = true
			problems = append(problems, missing)
		}
	}
	return problems
}

// lines returns the entry as YAML, with each level set in by indent.
func (s *Service) lines(indent string) []string {
	address := fmt.Appendf(nil, "${%s:-%s}", s.Variable("url"), s.url)
	for i, c := range s.inQueries {
		address = fmt.Appendf(address, "%c%s=${%s:-}", "?&"[min(i, 1)], url.QueryEscape(c.name), c.variable)
	}
	lines := []string{yamlText(s.name) + ":", indent + "url: " + string(address)}
	add := func(format string, args ...any) { lines = append(lines, indent+fmt.Sprintf(format, args...)) }
	if s.Descriptors != nil {
		add("proto: [%s]", s.descriptorFile())
	}
	if s.SnakeCase {
		add("keys: snake_case")
	}
	if s.forward != nil {
		add("forward: [%s]", strings.Join(s.forward, ", "))
	}
	if s.cookies != nil {
		var names []string
		for _, name := range s.cookies {
			names = append(names, yamlText(name))
		}
		add("forwardCookies: [%s]", strings.Join(names, ", "))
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
	return jq.Quote(text)
}
