// Package spec reads a Swagger 2 or OpenAPI 3 description into one model.
//
// Published descriptions are seldom valid throughout. So it reads only what an
// import needs, follows a $ref wherever one stands, and takes either version's
// spelling in both. What it cannot read spoils one schema or one operation, and not the file.
package spec

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"strings"
)

// Document is a description.
type Document struct {
	Title string
	// Servers holds URLs, with their variables at their defaults.
	Servers    []string
	Operations []*Operation
	// Schemas are the named ones, under `components` or `definitions`.
	Schemas  []*Schema
	Webhooks []string
}

// Operation is one method at one path.
type Operation struct {
	Method, Path             string
	ID, Summary, Description string
	Tags                     []string
	Deprecated, HasCallbacks bool
	// Servers is nil unless the operation or its path has its own.
	Servers []string
	// Parameters has those of the path first. A later one replaces an earlier one of its name and place.
	Parameters []*Parameter
	Body       *Body
	// Responses is sorted by status. Only a success and `default` have their content read.
	Responses []*Response
	Security  []SecurityScheme
	// Err says why the operation could not be read.
	Err error
}

// Parameter is a value in the path, the query, a header or a cookie.
type Parameter struct {
	Name, In, Description string
	Required, Deprecated  bool
	Schema                *Schema
	Style                 Style
	// AsJSON is set when the value travels as JSON text.
	AsJSON bool
}

// The places of a parameter.
const (
	InPath   = "path"
	InQuery  = "query"
	InHeader = "header"
	InCookie = "cookie"
)

// Style says how a list or an object is written.
type Style struct {
	Name    string
	Explode bool
	// Separator goes between a list's items. It is "" when each item repeats the name.
	Separator string
	// Declared is unset when the style is only the default.
	Declared bool
}

// The styles that change more than the separator.
const (
	Simple     = "simple"
	Label      = "label"
	Matrix     = "matrix"
	Form       = "form"
	DeepObject = "deepObject"
)

// Body is a request's.
type Body struct {
	Description string
	Required    bool
	Content     []*Media
}

// Response is the reply with one status, which may be a range such as "2XX", or "default".
type Response struct {
	Status         string
	Content        []*Media
	Headers, Links []string
}

// Media is a body in one media type. Schema may be nil.
type Media struct {
	Type   string
	Schema *Schema
	styles map[string]Style
}

// Media types of forms.
const (
	FormType      = "application/x-www-form-urlencoded"
	MultipartType = "multipart/form-data"
)

// BaseType returns the media type in lower case, without its parameters.
func (m *Media) BaseType() string {
	base, _, _ := strings.Cut(m.Type, ";")
	return strings.ToLower(strings.TrimSpace(base))
}

// StyleOf returns the style of a form's field.
func (m *Media) StyleOf(key string) Style {
	return cmp.Or(m.styles[key], Style{Name: Form, Explode: true})
}

// SecurityScheme is a credential that an operation takes. Type, In and Scheme are in lower case.
type SecurityScheme struct {
	ID                     string
	Type, In, Name, Scheme string
}

// Load reads a description, and the files that it refers to. Those at a URL are an error unless remoteRefs is set.
func Load(ctx context.Context, file string, remoteRefs bool) (*Document, error) {
	if strings.Contains(file, "://") {
		return nil, errors.New("this is a URL; save the description to a file, and import that")
	}
	path, err := filepath.Abs(file)
	if err != nil {
		return nil, err
	}
	all := &files{ctx: ctx, remote: remoteRefs, dir: filepath.Dir(path), read: map[string]*source{}}
	root, err := all.open(&url.URL{Path: filepath.ToSlash(path)})
	if err != nil {
		return nil, err
	}
	version := cmp.Or(root.text("openapi"), root.text("swagger"))
	if !strings.HasPrefix(version, "2") && !strings.HasPrefix(version, "3") {
		return nil, errors.New("it is no description: it has neither `openapi: 3.x` nor `swagger: \"2.0\"` at the top")
	}
	r := &reader{root: root, isSwagger: version[0] == '2', schemas: map[*node]*Schema{}}
	doc := &Document{
		Title: root.get("info").text("title"), Servers: r.rootServers(),
		Schemas: r.components(), Operations: r.operations(), Webhooks: root.get("webhooks").names(),
	}
	return doc, all.refused
}

// reader makes the model from a description's tree.
type reader struct {
	root      *node
	isSwagger bool
	schemas   map[*node]*Schema
}
