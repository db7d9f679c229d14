package openapi

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/jq"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/sdl"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/shape"
	"github.com/mainstay/mainstay/cli/internal/importer/openapi/internal/spec"
)

// reply is what an operation answers with when it succeeds.
type reply struct {
	// Use has no shape when there is no body.
	shape.Use
	// accept is the media type to ask for, when it is not the gateway's default.
	accept         string
	stream, isText bool
	// empty lists the successes, other than 204, whose bodies are not of the shape.
	empty []string
}

// success is a declared success, with the content that the gateway would read.
type success struct {
	*spec.Response
	media  *spec.Media
	accept string
	kind   contentKind
}

// contentKind is ordered: of an operation's successes, the greatest decides how all are read.
type contentKind int

const (
	noContent contentKind = iota
	binaryContent
	untypedJSON
	textContent
	streamContent
	typedJSON
)

func (c *call) classify(response *spec.Response, isRead bool) success {
	s := success{Response: response}
	stream := find(response.Content, ofType("text/event-stream", "application/x-ndjson", "application/jsonl"))
	if len(response.Content) == 0 || response.Status == "204" {
		return s
	} else if s.media, s.accept = findJSON(response.Content); s.media != nil {
		if s.kind = typedJSON; saysNothing(s.media.Schema) {
			s.kind = untypedJSON
		}
	} else if stream != nil && isRead {
		s.media, s.kind = stream, streamContent
	} else if s.media = findText(response.Content); s.media != nil {
		s.accept, s.kind = exactType(s.media), textContent
	} else {
		s.kind = binaryContent
	}
	return s
}

// saysNothing reports whether a schema allows any value, or any object.
func saysNothing(s *spec.Schema) bool {
	if isShapeless(s) {
		return true
	}
	s = unwrap(s)
	return slices.Equal(s.Types, []string{"object"}) && !hasProperties(s) && isShapeless(s.Additional) && s.AllOf == nil && s.Choices == nil
}

// chooseReply returns a reply that every declared success fits.
func (c *call) chooseReply(isRead bool) (*reply, error) {
	var all []success
	for _, response := range c.op.Responses {
		if response.IsSuccess() || response.Status == "default" && all == nil {
			all = append(all, c.classify(response, isRead))
		}
	}
	if all == nil && len(c.op.Responses) > 0 && strings.HasPrefix(c.op.Responses[0].Status, "3") {
		return nil, fmt.Errorf("it answers only with a redirect (%s)", c.op.Responses[0].Status)
	} else if all == nil {
		all = []success{{Response: &spec.Response{}}}
	}
	best := slices.MaxFunc(all, func(a, b success) int { return cmp.Compare(a.kind, b.kind) })
	r := &reply{accept: best.accept, stream: best.kind == streamContent, isText: best.kind == textContent}
	switch best.kind {
	case binaryContent:
		return nil, fmt.Errorf("it answers with %s, and @http reads JSON and text", mediaTypes(best.Content))
	case noContent:
		if c.op.Method == http.MethodGet && slices.ContainsFunc(all, func(s success) bool { return s.Status != "204" }) {
			r.Use = anything("the description does not say what it answers with")
		}
		return r, nil
	case textContent:
		r.Use = shape.Use{Shape: shape.Named("String")}
	default:
		r.Use = c.replyShape(all, best.kind)
	}
	for _, s := range all {
		if s.kind == best.kind || r.isText && s.kind == untypedJSON {
			r.Nullable = r.Nullable || s.Status == "205" // it should have no body, though some services send one
			continue
		}
		if r.Nullable = true; s.Status != "204" && !strings.ContainsAny(s.Status, "xX") {
			r.empty = append(r.empty, s.Status)
		}
		if s.kind != noContent {
			c.note("its %s reply is null, as it is not like its %s reply", s.Status, best.Status)
		}
	}
	return r, nil
}

// replyShape returns the shape of the successes of one kind, or of a stream's events.
func (c *call) replyShape(all []success, kind contentKind) shape.Use {
	var schemas []*spec.Schema
	for _, s := range all {
		if s.kind == kind {
			schemas = append(schemas, cmp.Or(s.media.Schema, &spec.Schema{}))
		}
	}
	u := c.analyse(c.anyOf(schemas...), c.replyName(), "")
	switch {
	case kind == streamContent && u.Kind == shape.List:
		return u.Item
	case kind == streamContent && u.Kind == shape.Scalar:
		return anything("the description does not say what its events hold")
	}
	// An empty body is null, and a service that says so little of its reply may well send one.
	u.Nullable = u.Nullable || kind == untypedJSON
	return u
}

// replyName names a reply that is described in place. The envelope around a Book leaves that name to it.
func (c *call) replyName() string {
	if c.op.Method == http.MethodGet && !c.components[c.owner] {
		return c.owner
	}
	return c.owner + "Result"
}

// addReply gives the field its type. A lookup is nullable, because its subject may not exist.
func (c *call) addReply(r *reply, root ast.Operation) {
	c.noteExtras()
	if r.accept != "" {
		c.headers = append(c.headers, "accept", jq.Quote(r.accept))
	}
	if r.isText {
		c.http = append(c.http, sdl.Argument{Name: "reply", Value: "TEXT"})
	}
	nullOn := r.empty
	if root == ast.Query && slices.ContainsFunc(c.op.Responses, func(r *spec.Response) bool { return r.Status == "404" }) {
		nullOn = append(nullOn, "404")
	}
	u, convert := shape.Use{Shape: cmp.Or(r.Shape, shape.Named("Boolean"))}, "true" // an operation with no body says only that it succeeded
	isLookup := root == ast.Query && spec.Placeholder.MatchString(c.op.Path) && r.Shape != nil && r.Kind != shape.List
	u.Nullable = r.Nullable || isLookup || nullOn != nil
	if c.field.Type = c.types.OutputType(u, c.field.Name); r.Shape != nil {
		convert = c.types.FromWire(r.Use)
	}
	if convert != "" {
		c.http = append(c.http, sdl.Arg("select", convert))
	}
	if nullOn != nil {
		c.http = append(c.http, sdl.Argument{Name: "nullOn", Value: "[" + strings.Join(nullOn, ", ") + "]"})
	}
}

// noteExtras lists what the successful replies hold beside their bodies.
func (c *call) noteExtras() {
	for _, response := range c.op.Responses {
		if response.IsSuccess() && response.Headers != nil {
			c.note("the reply's headers are not fields (%s); `select` can read $response.headers", strings.Join(response.Headers, ", "))
		}
		if response.IsSuccess() && response.Links != nil {
			c.note("the reply's links are not fields (%s); add them with @http", strings.Join(response.Links, ", "))
		}
	}
}
