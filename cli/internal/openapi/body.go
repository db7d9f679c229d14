package openapi

import (
	"errors"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

const (
	jsonType = "application/json"
	formType = "application/x-www-form-urlencoded"
)

func baseType(mediaType string) string {
	base, _, _ := mime.ParseMediaType(mediaType)
	return base
}

func isJSON(mediaType string) bool {
	base := baseType(mediaType)
	return strings.HasSuffix(base, "/json") || strings.HasSuffix(base, "+json") || base == "*/*" || base == "application/*"
}

// chooseJSON returns the media type to exchange JSON in, or "", and the header that must name it, or "".
func chooseJSON(content openapi3.Content) (mediaType, header string) {
	types := slices.DeleteFunc(sortedKeys(content), func(t string) bool { return !isJSON(t) })
	if i := slices.IndexFunc(types, func(t string) bool { return baseType(t) == jsonType || strings.Contains(t, "*") }); i >= 0 {
		return types[i], ""
	} else if len(types) > 0 {
		return types[0], types[0]
	}
	return "", ""
}

func schemaOf(media *openapi3.MediaType) *openapi3.SchemaRef {
	if media == nil {
		return nil
	}
	return media.Schema
}

func isBinary(ref *openapi3.SchemaRef) bool {
	return ref != nil && ref.Value != nil && ref.Value.Format == "binary"
}

// body is an operation's request body.
type body struct {
	use
	description string
	// form is set for a form, and contentType for JSON under a name of its own.
	form        *openapi3.MediaType
	contentType string
}

// chooseBody returns the body to send, in JSON if the service takes it, or nil.
func (c *call) chooseBody() (*body, error) {
	if c.op.RequestBody == nil || c.op.RequestBody.Value == nil || len(c.op.RequestBody.Value.Content) == 0 {
		return nil, nil
	}
	declared := c.op.RequestBody.Value
	if c.op.method == http.MethodGet {
		if declared.Required {
			return nil, errors.New("it needs a body, which a GET cannot carry")
		}
		c.note(c.op.String(), "the optional body is left out, as a GET cannot carry one")
		return nil, nil
	}
	b := &body{description: declared.Description}
	mediaType, header := chooseJSON(declared.Content)
	for _, other := range sortedKeys(declared.Content) {
		// Swagger's form fields come as */* when the description names no type.
		if baseType(other) == formType && mediaType == "" || other == "*/*" && hasFormFields(declared.Content[other]) {
			mediaType, b.form = other, declared.Content[other]
		}
	}
	if mediaType == "" || isBinary(schemaOf(declared.Content[mediaType])) {
		return nil, fmt.Errorf("its body is %s, and @http sends JSON and forms", strings.Join(sortedKeys(declared.Content), " or "))
	}
	b.use, b.contentType = use{c.analyse(schemaOf(declared.Content[mediaType]), c.owner, "").shape, !declared.Required}, header
	if b.form != nil && slices.ContainsFunc(b.inputs(), func(p *property) bool { return p.required }) {
		b.nullable = false // Swagger marks the fields, and not the form
	}
	if b.form != nil && slices.ContainsFunc(b.properties, func(p *property) bool { return p.schema.Format == "binary" }) {
		return nil, errors.New("its form holds a file")
	}
	return b, nil
}

func hasFormFields(media *openapi3.MediaType) bool {
	if ref := schemaOf(media); ref != nil && ref.Value != nil {
		for _, p := range ref.Value.Properties {
			return p != nil && p.Value != nil && p.Value.Extensions["x-formData-name"] != nil
		}
	}
	return false
}

func (c *call) addBody(b *body) {
	if b == nil {
		return
	}
	name := c.argNames.claim("input", "body")
	c.field.arguments = append(c.field.arguments, &field{name: name, description: b.description, typ: c.inputType(b.use, c.field.name+"("+name+":)")})
	if b.form != nil {
		c.http = append(c.http, argument{"form", text(c.toWire("$args."+name, b.use, b.formSteps()...))})
		return
	}
	if b.contentType != "" {
		c.headers = append(c.headers, "content-type", quote(b.contentType))
	}
	c.http = append(c.http, argument{"body", text(c.toWire("$args."+name, b.use))})
}

// formSteps returns the filters that encode a form's lists and objects as the
// description says. Without one, the gateway nests them as a[b][0], like deepObject.
func (b *body) formSteps() (steps []string) {
	if b.kind != objectKind {
		return nil
	}
	var moved, parts []string
	for _, p := range b.inputs() {
		encoding, at := b.form.Encoding[p.key], jqPath(p.key)
		style := encoding.SerializationMethod()
		between := separator(style, p.schema.Extensions)
		switch {
		case style.Style == openapi3.SerializationDeepObject || p.kind == scalarKind || p.kind == enumKind:
		case p.isFlat() && between == "":
			moved, parts = append(moved, at), append(parts, jqObject([]string{p.key, at + "[]?"}))
		case p.isFlat():
			steps = append(steps, "("+at+" | values) |= join("+quote(between)+")")
		case p.kind != listKind && encoding != nil && (encoding.Style != "" || encoding.Explode != nil) && style.Explode:
			moved, parts = append(moved, at), append(parts, at)
		default:
			steps = append(steps, "("+at+" | values) |= tojson")
		}
	}
	if moved != nil {
		steps = append(steps, "[del("+strings.Join(moved, ", ")+"), "+strings.Join(parts, ", ")+"]")
	}
	return steps
}
