package openapi

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/jq"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/naming"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/shape"
	"github.com/mainstay/mainstay/cli/internal/importer/openapi/internal/spec"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/route"
)

// parameter is a parameter that becomes an argument.
type parameter struct {
	*spec.Parameter
	shape.Use
}

var indentation = regexp.MustCompile(`\n *`)

// chooseParameters returns the parameters that become arguments. It fails when a required one cannot be sent.
func (c *call) chooseParameters(prefix string) ([]parameter, error) {
	if _, err := route.Parse(prefix+spec.Placeholder.ReplaceAllString(c.op.route(), "x"), 0); err != nil {
		return nil, fmt.Errorf("its path is no URL template: %w", err)
	}
	var chosen []parameter
	for _, declared := range c.op.parameters() {
		if declared.In == spec.InCookie || declared.In == spec.InHeader && isGatewayHeader(declared.Name) {
			c.forward(declared)
			continue
		}
		p := parameter{declared, shape.Use{Shape: shape.Named("String"), Nullable: !declared.Required}}
		if !isShapeless(p.Schema) || p.AsJSON {
			p.Shape = c.analyse(p.Schema, c.owner, declared.Name).Shape
		}
		if why := p.whyUnsupported(); why == "" {
			chosen = append(chosen, p)
		} else if p.Required {
			return nil, fmt.Errorf("its parameter %q %s", declared.Name, why)
		} else {
			c.note("the optional parameter %q is left out, as it %s", declared.Name, why)
		}
	}
	return chosen, nil
}

// parameters returns the path's parameters in the path's order, whether declared or not, and then the rest.
func (op *operation) parameters() (all []*spec.Parameter) {
	add := func(p *spec.Parameter, isNew bool) {
		if i := slices.IndexFunc(all, func(other *spec.Parameter) bool { return other.In == p.In && other.Name == p.Name }); i >= 0 {
			all[i] = p
		} else if isNew {
			all = append(all, p)
		}
	}
	for _, match := range spec.Placeholder.FindAllStringSubmatch(op.route(), -1) {
		add(&spec.Parameter{
			Name: match[1], In: spec.InPath, Required: true, Schema: &spec.Schema{Types: []string{"string"}}, Style: spec.Style{Name: spec.Simple},
		}, true)
	}
	for _, p := range op.Parameters {
		add(p, p.In != spec.InPath)
	}
	return slices.DeleteFunc(all, op.isCredential)
}

// isGatewayHeader reports whether a header is not for an argument to set.
func isGatewayHeader(name string) bool {
	return config.IsTransportHeader(name) ||
		slices.Contains([]string{"Accept", "Authorization", "Content-Type", "Host", "Traceparent", "Tracestate"}, http.CanonicalHeaderKey(name))
}

// isFlat reports whether a value is a scalar or an enum, or a list of them.
func isFlat(s *shape.Shape) bool {
	if s.Kind == shape.List {
		s = s.Item.Shape
	}
	return s.Kind == shape.Enum || s.Kind == shape.Scalar && (!isJSON(s) || s.Loss != "")
}

// nests reports whether the value is written as name[key][0], which any value can be.
func (p *parameter) nests() bool {
	return p.In == spec.InQuery && p.Style.Name == spec.DeepObject && !p.AsJSON && p.Kind != shape.Enum && (p.Kind != shape.Scalar || isJSON(p.Shape))
}

// whyUnsupported says why a parameter cannot be sent, or is "".
func (p *parameter) whyUnsupported() string {
	switch {
	case p.Name == "" || !slices.Contains([]string{spec.InPath, spec.InQuery, spec.InHeader}, p.In):
		return "is in no place that OpenAPI knows"
	case p.In == spec.InHeader && !httpguts.ValidHeaderFieldName(p.Name):
		return "cannot be a header's name"
	case p.Kind == shape.List && p.Style.Name == spec.Matrix && p.Style.Explode:
		return "repeats its name within a path segment"
	case p.AsJSON || p.nests() || isFlat(p.Shape) || p.Kind == shape.List && p.Item.Kind == shape.Scalar:
		return ""
	case p.Kind == shape.List:
		return "is a list of objects or lists, which has no standard form in a URL"
	case p.Kind != shape.Object || len(p.Inputs()) == 0:
		return "is an object with no fixed keys"
	case slices.ContainsFunc(p.Inputs(), func(member *shape.Property) bool { return !isFlat(member.Shape) || member.Key == "" }):
		return "holds properties that have no standard form in a URL"
	case p.In != spec.InQuery && p.Style.Name != spec.Simple:
		return "is an object in the " + p.Style.Name + " style"
	}
	return ""
}

// addParameters adds the arguments and their headers, and returns the URL template.
func (c *call) addParameters(parameters []parameter) string {
	inPath := map[string]string{}
	var query []string
	for _, p := range parameters {
		key, notes := p.Name, annotations(p.Schema)
		notes.Doc, notes.Deprecated = cmp.Or(p.Description, notes.Doc), p.Deprecated
		name := shape.FieldName(key, c.keepNames)
		switch source := c.addArgument(p.Use, notes, name, name+naming.Pascal(p.In)); p.In {
		case spec.InPath:
			inPath[key] = c.pathParameter(p, source)
		case spec.InQuery:
			query = append(query, c.queryParameters(p, source)...)
		default:
			c.headers = append(c.headers, key, c.header(p, source))
		}
	}
	url := spec.Placeholder.ReplaceAllStringFunc(c.op.route(), func(match string) string { return inPath[match[1:len(match)-1]] })
	switch {
	case query == nil:
		return url
	case strings.Contains(c.op.route(), "?"):
		return url + "&" + strings.Join(query, "&")
	}
	return url + "?" + strings.Join(query, "&")
}

// inline returns a conversion on one line, as a URL needs it.
func (c *call) inline(source string, u shape.Use, after ...string) string {
	return indentation.ReplaceAllString(c.types.ToWire(source, u, after...), " ")
}

// joined returns jq for a parameter's value as one text, or for its items when its name repeats.
func (c *call) joined(p parameter, source string) string {
	var steps []string
	switch between := p.Style.Separator; {
	case p.AsJSON:
		steps = []string{"tojson"}
	case p.Kind == shape.Object && p.Style.Explode:
		steps = []string{"to_entries", `map(select(.value != null) | "\(.key)=\(.value)")`, `join(",")`}
	case p.Kind == shape.Object:
		steps = []string{"to_entries", "map(select(.value != null) | .key, .value)", "join(" + jq.Quote(between) + ")"}
	case p.Kind == shape.List && between != "":
		steps = []string{"if . != [] then join(" + jq.Quote(between) + ") end"}
	}
	return c.inline(source, p.Use, steps...)
}

// header returns jq for a header's value. It always has a result, since jq makes no object of a member that has none.
func (c *call) header(p parameter, source string) string {
	filter := c.joined(p, source)
	if p.Nullable && filter != source {
		return "(" + filter + ") // null"
	}
	return filter
}

// pathParameter writes a parameter of the path. The gateway joins a list there with commas.
func (c *call) pathParameter(p parameter, source string) string {
	prefix := ""
	switch p.Style.Name {
	case spec.Label:
		prefix = "."
	case spec.Matrix:
		prefix = ";" + escape(p.Name) + "="
	}
	if between := p.Style.Separator; p.Kind == shape.List && !p.AsJSON && between == "," {
		return prefix + "{" + c.inline(source, p.Use) + "}"
	} else if p.Kind == shape.List && !p.AsJSON {
		return prefix + "{" + c.inline(source, p.Use, "join("+jq.Quote(cmp.Or(between, prefix))+")") + "}"
	}
	return prefix + "{" + c.joined(p, source) + "}"
}

// queryParameters writes a parameter of the query. An object may become one for each of its properties.
func (c *call) queryParameters(p parameter, source string) (written []string) {
	write := func(name, hole string, optional bool) {
		if name = escape(name); optional {
			name += "?"
		}
		written = append(written, name+"={"+hole+"}")
	}
	switch {
	case p.nests():
		write(p.Name, "*"+c.inline(source, p.Use), p.Nullable)
	case p.Kind != shape.Object || p.AsJSON || !p.Style.Explode:
		write(p.Name, c.joined(p, source), p.Nullable)
	default:
		for _, member := range p.Inputs() {
			u := shape.Use{Shape: member.Shape, Nullable: p.Nullable || member.InInput().Nullable}
			write(member.Key, c.inline(source+"."+member.Field, u), u.Nullable)
		}
	}
	return written
}

// escape writes a parameter's name for a template, which escapes brackets by itself.
func escape(name string) string {
	return strings.NewReplacer("%5B", "[", "%5D", "]", "%24", "$", "%3A", ":").Replace(string(route.AppendEscaped(nil, name)))
}
