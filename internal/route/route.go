// Package route parses and fills the URL templates of @http.
//
// A template is a path and a query in which {…} holds a jq expression. The value
// of such a hole is always data: it is escaped once, and can change neither the
// route nor another parameter.
package route

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/mainstay/mainstay/internal/expr"
)

// Template is a parsed URL template, safe for concurrent use.
type Template struct {
	source   string
	path     string
	segments []piece
	params   []piece
	holes    []*Hole
}

// Hole is one {…} of a template.
type Hole struct {
	Expr *expr.Expr
	// Param is the query parameter that the hole is in, or "" in the path.
	Param string
	// Optional is set in a parameter marked as in "limit?=".
	Optional bool
	// Spans is set for {+…}, whose value may hold several segments.
	Spans bool
	// Nests is set for {*…}, whose lists and objects become parameters such as a[b][0].
	Nests bool
}

// piece is a path segment, or a parameter with its name: holes between escaped
// literals, of which there is one more.
type piece struct {
	literals []string
	holes    []*Hole
}

// String returns the template's source.
func (t *Template) String() string { return t.source }

// Path returns the source without its query.
func (t *Template) Path() string { return t.path }

// Holes returns the template's holes in order.
func (t *Template) Holes() []*Hole { return t.holes }

// Params returns the names of the query's parameters, unescaped.
func (t *Template) Params() []string {
	names := make([]string, len(t.params))
	for i, param := range t.params {
		escaped, _, _ := strings.Cut(param.literals[0], "=")
		names[i], _ = url.QueryUnescape(escaped) // Parse has checked the escapes
	}
	return names
}

// Parse parses a template whose expressions may use the variables in allowed.
func Parse(source string, allowed expr.Inputs) (*Template, error) {
	if !strings.HasPrefix(source, "/") || strings.HasPrefix(source, "//") {
		return nil, errors.New(`a URL must be a path that starts with one "/"; the service's url gives the host`)
	}
	p := parser{template: &Template{source: source}, rest: source, allowed: allowed}
	for p.take("/") {
		segment, err := p.piece("", "/?", Hole{})
		if err != nil {
			return nil, err
		}
		if segment.holes == nil && isDots(strings.ReplaceAll(strings.ToUpper(segment.literals[0]), "%2E", ".")) {
			return nil, errors.New(`a URL cannot hold a "." or ".." segment`)
		}
		p.template.segments = append(p.template.segments, segment)
	}
	p.template.path = strings.TrimSuffix(source, p.rest)
	for p.take("?") || p.take("&") {
		if err := p.param(); err != nil {
			return nil, err
		}
	}
	return p.template, nil
}

func isDots(segment string) bool { return segment == "." || segment == ".." }

type parser struct {
	template *Template
	rest     string
	allowed  expr.Inputs
}

func (p *parser) take(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) param() error {
	written, err := p.literal("=&")
	if err != nil {
		return err
	}
	name, optional := strings.CutSuffix(written, "?")
	switch {
	case strings.HasPrefix(p.rest, "{"):
		return errors.New("a {…} cannot be in a parameter's name; write name={…}")
	case name == "":
		return errors.New("a query parameter has no name")
	}
	prefix := name
	if p.take("=") {
		prefix += "="
	}
	param, err := p.piece(prefix, "&", Hole{Param: name, Optional: optional})
	if err == nil && optional && param.holes == nil {
		err = fmt.Errorf("parameter %q is marked optional but holds no {…}", name)
	}
	p.template.params = append(p.template.params, param)
	return err
}

// piece parses up to one of the bytes in ends. Its holes are copies of model.
func (p *parser) piece(prefix, ends string, model Hole) (piece, error) {
	var result piece
	for ; ; prefix = "" {
		literal, err := p.literal(ends)
		result.literals = append(result.literals, prefix+literal)
		if err != nil || !p.take("{") {
			return result, err
		}
		hole := model
		if hole.Spans = p.take("+"); hole.Spans && hole.Param != "" {
			return result, errors.New("{+…} belongs in the path, not in the query")
		}
		hole.Nests = p.take("*")
		if hole.Expr, err = p.expression(); err != nil {
			return result, err
		}
		if hole.Nests && (hole.Param == "" || prefix+literal != hole.Param+"=" || p.rest != "" && p.rest[0] != '&') {
			return result, errors.New("{*…} must be the whole value of a query parameter")
		}
		// In name?={$claims.x} the question mark says what a missing claim means.
		if _, _, plain := hole.Expr.Path(); !plain || !hole.Optional {
			hole.Expr = hole.Expr.RequireClaims()
		}
		result.holes = append(result.holes, &hole)
		p.template.holes = append(p.template.holes, &hole)
	}
}

// literal parses up to a hole or one of the bytes in ends, and escapes what a URL cannot hold.
func (p *parser) literal(ends string) (string, error) {
	end := strings.IndexAny(p.rest, ends+"{")
	if end < 0 {
		end = len(p.rest)
	}
	text := p.rest[:end]
	p.rest = p.rest[end:]
	var escaped []byte
	for i := range len(text) {
		switch c := text[i]; {
		case c == '}':
			return "", errors.New(`a "}" has no "{"; write %7D for the character itself`)
		case c == '#':
			return "", errors.New(`a "#" fragment is never sent to a service; write %23 for the character itself`)
		case c == '%' && (i+2 >= len(text) || strings.Trim(text[i+1:i+3], "0123456789abcdefABCDEF") != ""):
			return "", errors.New(`a "%" must be followed by two hex digits; write %25 for the character itself`)
		case strings.IndexByte("%!$&'()*+,;=:@/?", c) >= 0:
			escaped = append(escaped, c)
		default:
			escaped = AppendEscaped(escaped, text[i:i+1])
		}
	}
	return string(escaped), nil
}

// expression parses up to the first "}" that ends a jq expression, which may hold braces itself.
func (p *parser) expression() (*expr.Expr, error) {
	var first error
	for end := range len(p.rest) {
		if p.rest[end] != '}' {
			continue
		}
		compiled, err := expr.Compile(p.rest[:end], p.allowed)
		if err == nil {
			p.rest = p.rest[end+1:]
			return compiled, nil
		}
		if err = fmt.Errorf("in {%s}: %w", p.rest[:end], err); !expr.IsSyntaxError(err) {
			return nil, err
		} else if first == nil {
			first = err
		}
	}
	if first == nil {
		first = errors.New(`a "{" has no "}"`)
	}
	return nil, first
}
