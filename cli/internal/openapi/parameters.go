package openapi

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"golang.org/x/net/http/httpguts"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/route"
)

// parameter is a parameter that becomes an argument.
type parameter struct {
	*openapi3.Parameter
	use
	schema *openapi3.Schema
	style  *openapi3.SerializationMethod
	// asJSON is set when the value travels as JSON text.
	asJSON bool
}

var (
	placeholder = regexp.MustCompile(`\{([^{}]+)\}`)
	indentation = regexp.MustCompile(`\n *`)
)

// chooseParameters returns the parameters that become arguments. It fails when a required one cannot be sent.
func (c *call) chooseParameters() ([]parameter, error) {
	if _, err := route.Parse(placeholder.ReplaceAllString(c.op.route(), "x"), 0); err != nil {
		return nil, fmt.Errorf("its path is no URL template: %w", err)
	}
	var chosen []parameter
	for _, declared := range c.op.parameters() {
		if declared.In == openapi3.ParameterInCookie || declared.In == openapi3.ParameterInHeader && isGatewayHeader(declared.Name) {
			c.service.forwardParameter(declared)
			continue
		}
		p := c.analyseParameter(declared)
		if whyUnsupported := p.whyUnsupported(); whyUnsupported == "" {
			chosen = append(chosen, p)
		} else if p.Required {
			return nil, fmt.Errorf("its parameter %q %s", p.Name, whyUnsupported)
		} else {
			c.note(c.op.String(), "the optional parameter %q is left out, as it %s", p.Name, whyUnsupported)
		}
	}
	return chosen, nil
}

// route returns the path without a #fragment, by which some descriptions tell apart operations at one path.
func (op *operation) route() string {
	route, _, _ := strings.Cut(op.path, "#")
	return route
}

// parameters returns the path's parameters in the path's order, whether declared or not, and then the rest.
func (op *operation) parameters() (all []*openapi3.Parameter) {
	for _, match := range placeholder.FindAllStringSubmatch(op.route(), -1) {
		all = append(all, openapi3.NewPathParameter(match[1]).WithSchema(openapi3.NewStringSchema()))
	}
	for _, ref := range slices.Concat(op.item.Parameters, op.Parameters) {
		if ref == nil || ref.Value == nil {
			continue
		}
		p := *ref.Value
		p.In = strings.ToLower(p.In)
		p.Required = p.Required || p.In == openapi3.ParameterInPath
		if i := slices.IndexFunc(all, func(o *openapi3.Parameter) bool { return o.In == p.In && o.Name == p.Name }); i >= 0 {
			all[i] = &p
		} else if p.In != openapi3.ParameterInPath {
			all = append(all, &p)
		}
	}
	return all
}

// isGatewayHeader reports whether a header is not for an argument to set.
func isGatewayHeader(name string) bool {
	return config.IsTransportHeader(name) ||
		slices.Contains([]string{"Accept", "Authorization", "Content-Type", "Host", "Traceparent", "Tracestate"}, http.CanonicalHeaderKey(name))
}

func (c *call) analyseParameter(declared *openapi3.Parameter) parameter {
	p := parameter{Parameter: declared, schema: &openapi3.Schema{}}
	p.style, _ = declared.SerializationMethod() // nil for an unknown place, which whyUnsupported reports
	ref := declared.Schema
	for mediaType, content := range declared.Content {
		if content != nil {
			ref, p.asJSON = content.Schema, isJSON(mediaType)
		}
	}
	if isShapeless(ref) && !p.asJSON {
		ref = openapi3.NewStringSchema().NewRef()
	}
	if ref != nil && ref.Value != nil {
		p.schema = new(*ref.Value)
	}
	p.schema.Description = cmp.Or(declared.Description, p.schema.Description)
	p.schema.Deprecated = declared.Deprecated
	p.use = use{c.analyse(ref, c.owner, declared.Name).shape, !declared.Required}
	return p
}

// isFlat reports whether a value is a scalar or an enum, or a list of them.
func (s *shape) isFlat() bool {
	if s.kind == listKind {
		s = s.item.shape
	}
	return s.kind == enumKind || s.kind == scalarKind && (s.name != jsonScalar || s.loss != "")
}

// whyUnsupported says why a parameter cannot be sent, or is "".
func (p *parameter) whyUnsupported() string {
	switch {
	case p.style == nil || p.Name == "":
		return "is in no place that OpenAPI knows"
	case p.In == openapi3.ParameterInHeader && !httpguts.ValidHeaderFieldName(p.Name):
		return "cannot be a header's name"
	case p.kind == listKind && p.style.Style == openapi3.SerializationMatrix && p.style.Explode:
		return "repeats its name within a path segment"
	case p.asJSON || p.isFlat() || p.kind == listKind && p.item.kind == scalarKind:
		return ""
	case p.kind == listKind:
		return "is a list of objects or lists, which has no standard form in a URL"
	case p.kind != objectKind || len(p.inputs()) == 0:
		return "is an object with no fixed keys"
	case slices.ContainsFunc(p.inputs(), func(member *property) bool { return !member.isFlat() || member.key == "" }):
		return "holds properties that have no standard form in a URL"
	case p.In != openapi3.ParameterInQuery && p.style.Style != openapi3.SerializationSimple:
		return "is an object in the " + p.style.Style + " style"
	}
	return ""
}

// addParameters adds the arguments and their headers, and returns the URL template.
func (c *call) addParameters(parameters []parameter) string {
	inPath := map[string]string{}
	var query []string
	for _, p := range parameters {
		if _, repeated := inPath[p.Name]; repeated && p.In == openapi3.ParameterInPath || c.isCredential(c.op, p.Parameter) {
			continue
		}
		name := c.fieldName(p.Name)
		name = c.argNames.claim(name, name+pascal(p.In))
		c.field.arguments = append(c.field.arguments,
			c.inputField(&property{field: name, use: p.use, schema: p.schema}, p.use, c.field.name+"("+name+":)"))

		switch source := "$args." + name; p.In {
		case openapi3.ParameterInPath:
			inPath[p.Name] = c.pathParameter(p, source)
		case openapi3.ParameterInQuery:
			query = append(query, c.queryParameters(p, source)...)
		default:
			c.headers = append(c.headers, p.Name, c.header(p, source))
		}
	}
	url := placeholder.ReplaceAllStringFunc(c.op.route(), func(match string) string { return inPath[match[1:len(match)-1]] })
	switch {
	case query == nil:
		return url
	case strings.Contains(c.op.route(), "?"):
		return url + "&" + strings.Join(query, "&")
	}
	return url + "?" + strings.Join(query, "&")
}

// joined returns jq for a parameter's value as one text, or for its items when its name repeats.
func (c *call) joined(p parameter, source string) string {
	var steps []string
	between := separator(p.style, p.Extensions)
	switch {
	case p.asJSON:
		steps = []string{"tojson"}
	case p.kind == objectKind && p.style.Explode:
		steps = []string{"to_entries", `map(select(.value != null) | "\(.key)=\(.value)")`, `join(",")`}
	case p.kind == objectKind:
		steps = []string{"to_entries", "map(select(.value != null) | .key, .value)", "join(" + quote(between) + ")"}
	case p.kind == listKind && between != "":
		steps = []string{"if . != [] then join(" + quote(between) + ") end"}
	}
	return indentation.ReplaceAllString(c.toWire(source, p.use, steps...), " ")
}

// header returns jq for a header's value. It always has a result, since jq makes no object of a member that has none.
func (c *call) header(p parameter, source string) string {
	jq := c.joined(p, source)
	if p.nullable && jq != source {
		return "(" + jq + ") // null"
	}
	return jq
}

// pathParameter writes a parameter of the path. The gateway joins a list there with commas.
func (c *call) pathParameter(p parameter, source string) string {
	prefix := ""
	switch p.style.Style {
	case openapi3.SerializationLabel:
		prefix = "."
	case openapi3.SerializationMatrix:
		prefix = ";" + escape(p.Name) + "="
	}
	if between := separator(p.style, p.Extensions); p.kind == listKind && !p.asJSON && between == "," {
		return prefix + "{" + c.toWire(source, p.use) + "}"
	} else if p.kind == listKind && !p.asJSON {
		return prefix + "{" + c.toWire(source, p.use, "join("+quote(cmp.Or(between, prefix))+")") + "}"
	}
	return prefix + "{" + c.joined(p, source) + "}"
}

// queryParameters writes a parameter of the query. An object may become one for each of its properties.
func (c *call) queryParameters(p parameter, source string) (written []string) {
	write := func(name, jq string, optional bool) {
		if name = escape(name); optional {
			name += "?"
		}
		written = append(written, name+"={"+jq+"}")
	}
	deep := p.style.Style == openapi3.SerializationDeepObject
	if p.kind != objectKind || p.asJSON || !deep && !p.style.Explode {
		write(p.Name, c.joined(p, source), p.nullable)
		return written
	}
	for _, member := range p.inputs() {
		name, u := member.key, use{member.shape, p.nullable || member.inPlace().nullable}
		if deep {
			name = p.Name + "[" + name + "]"
		}
		write(name, c.toWire(source+"."+member.field, u), u.nullable)
	}
	return written
}

// escape writes a parameter's name for a template, which escapes brackets by itself.
func escape(name string) string {
	return strings.NewReplacer("%5B", "[", "%5D", "]", "%24", "$", "%3A", ":").Replace(string(route.AppendEscaped(nil, name)))
}
