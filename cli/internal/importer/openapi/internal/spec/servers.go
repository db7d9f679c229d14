package spec

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Placeholder matches a variable in a path or in a server's URL.
var Placeholder = regexp.MustCompile(`\{([^{}]+)\}`)

// servers returns the URLs under a node's `servers`.
func servers(n *node) (urls []string) {
	for _, server := range n.get("servers").items() {
		urls = append(urls, Placeholder.ReplaceAllStringFunc(cmp.Or(server.text("url"), server.scalar), func(match string) string {
			if variable := server.get("variables").get(match[1 : len(match)-1]); variable != nil {
				return variable.text("default")
			}
			return match
		}))
	}
	return urls
}

// rootServers returns the description's servers, which Swagger gives in parts.
func (r *reader) rootServers() (urls []string) {
	host, base := r.root.text("host"), r.root.text("basePath")
	switch {
	case host == "" && base == "":
		return servers(r.root)
	case host == "":
		return []string{base}
	}
	schemes := r.root.get("schemes").texts()
	if schemes == nil {
		schemes = []string{"https"}
	}
	for _, scheme := range schemes {
		urls = append(urls, scheme+"://"+host+"/"+strings.TrimPrefix(base, "/"))
	}
	return urls
}

// security returns every scheme that one of the requirements names.
func (r *reader) security(requirements *node) (schemes []SecurityScheme) {
	defined := cmp.Or(r.root.get("components").get("securitySchemes"), r.root.get("securityDefinitions"))
	for _, requirement := range requirements.items() {
		for id := range requirement.members() {
			n := defined.get(id)
			lower := func(key string) string { return strings.ToLower(n.text(key)) }
			scheme := SecurityScheme{ID: id, Type: lower("type"), In: lower("in"), Name: n.text("name"), Scheme: lower("scheme")}
			if scheme.Type == "basic" { // Swagger's spelling
				scheme.Type, scheme.Scheme = "http", "basic"
			}
			schemes = append(schemes, scheme)
		}
	}
	slices.SortFunc(schemes, func(a, b SecurityScheme) int { return strings.Compare(a.ID, b.ID) })
	return slices.Compact(schemes)
}
