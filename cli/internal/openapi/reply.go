package openapi

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/vektah/gqlparser/v2/ast"
)

// reply is what an operation answers with when it succeeds.
type reply struct {
	// use has no shape when there is no body.
	use
	// accept is the media type to ask for, when it is not the gateway's default.
	accept string
	stream bool
}

const plainText = "text/plain"

var streamTypes = []string{"text/event-stream", "application/x-ndjson", "application/jsonl"}

// chooseReply returns the first successful reply that the gateway can read.
func (c *call) chooseReply() (*reply, error) {
	responses := c.op.Responses.Map()
	statuses := slices.DeleteFunc(sortedKeys(responses), func(status string) bool { return !strings.HasPrefix(status, "2") })
	if len(statuses) == 0 {
		if len(responses) > 0 && responses["default"] == nil && strings.HasPrefix(sortedKeys(responses)[0], "3") {
			return nil, fmt.Errorf("it answers only with a redirect (%s)", sortedKeys(responses)[0])
		}
		statuses = []string{"default"}
	}

	r := &reply{}
	var chosen *openapi3.SchemaRef
	var unreadable []string
	mayBeEmpty := false
	for _, status := range statuses {
		if responses[status] == nil || responses[status].Value == nil {
			continue
		}
		response := responses[status].Value
		mediaType, header := chooseJSON(response.Content)
		if i := slices.IndexFunc(streamTypes, func(t string) bool { return response.Content[t] != nil }); mediaType == "" && i >= 0 && c.op.method == http.MethodGet {
			mediaType, r.stream = streamTypes[i], true
		}
		switch schema := schemaOf(response.Content[mediaType]); {
		case len(response.Content) == 0:
			mayBeEmpty = true
		case mediaType == "" && response.Content[plainText] != nil && r.shape == nil:
			r.accept, r.use = plainText, use{&shape{name: "String"}, true}
		case mediaType == "" || isBinary(schema):
			unreadable = append(unreadable, sortedKeys(response.Content)...)
		case r.shape == nil:
			chosen, r.accept, r.use = schema, header, c.analyse(schema, c.replyName(), "")
		case quote(schema) != quote(chosen):
			c.note(c.op.String(), "its %s reply is read as the type of the first, though it differs", status)
		}
	}
	switch {
	case r.shape == nil && unreadable != nil:
		return nil, fmt.Errorf("it answers with %s, and @http reads JSON and plain text", strings.Join(unreadable, " or "))
	case r.shape == nil && c.op.method == http.MethodGet && !slices.Equal(statuses, []string{"204"}):
		r.use = use{anything("the description does not say what it answers with"), true}
	case r.stream && r.kind == listKind:
		r.use = r.item
	case r.stream && r.kind == scalarKind:
		r.use = use{anything("the description does not say what its events hold"), true}
	}
	r.nullable = r.nullable || mayBeEmpty
	return r, nil
}

// replyName names a reply that is described in place. The envelope around a Book leaves that name to it.
func (c *call) replyName() string {
	if c.op.method == http.MethodGet && c.doc.Components.Schemas[c.owner] == nil {
		return c.owner
	}
	return c.owner + "Result"
}

// noteExtras lists what the successful replies hold beside their bodies.
func (c *call) noteExtras() {
	responses := c.op.Responses.Map()
	for _, status := range sortedKeys(responses) {
		if !strings.HasPrefix(status, "2") || responses[status] == nil || responses[status].Value == nil {
			continue
		}
		if headers := responses[status].Value.Headers; len(headers) > 0 {
			c.note(c.op.String(), "the reply's headers are not fields (%s); `select` can read $response.headers", strings.Join(sortedKeys(headers), ", "))
		}
		if links := responses[status].Value.Links; len(links) > 0 {
			c.note(c.op.String(), "the reply's links are not fields (%s); add them with @http", strings.Join(sortedKeys(links), ", "))
		}
	}
}

// addReply gives the field its type, and reports whether it needs @core. Every
// root is core: a lookup is nullable only because its subject may not exist.
func (c *call) addReply(r *reply, root ast.Operation) (core bool) {
	c.noteExtras()
	if r.accept != "" {
		c.headers = append(c.headers, "accept", quote(r.accept))
	}
	missing := root == ast.Query && c.op.Responses.Value("404") != nil
	convert := "true" // an operation with no body says only that it succeeded
	if r.shape == nil {
		c.field.typ = use{nullable: missing}.wrap("Boolean")
	} else {
		isLookup := root == ast.Query && placeholder.MatchString(c.op.path) && r.kind != listKind
		c.field.typ = c.outputType(use{r.shape, r.nullable || missing || isLookup}, c.field.name)
		convert = c.fromWire(r.use)
	}
	if convert != "" {
		c.http = append(c.http, argument{"select", text(convert)})
	}
	if missing {
		c.http = append(c.http, argument{"nullOn", "[404]"})
	}
	return root == ast.Query && !strings.HasSuffix(c.field.typ, "!")
}
