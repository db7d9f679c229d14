package openapi

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/jq"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/sdl"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/shape"
	"github.com/mainstay/mainstay/cli/internal/importer/openapi/internal/spec"
)

// body is an operation's request body.
type body struct {
	shape.Use
	description string
	// argument is the one of @http that sends it, and steps are the filters that it needs first.
	argument string
	steps    []string
	// contentType is "" unless it differs from the argument's usual one.
	contentType string
}

// newFile returns the input for a file, as `multipart` and `text` take it.
func newFile() *shape.Shape {
	field := func(name, doc string) *shape.Property {
		return &shape.Property{
			Key: name, Field: name, Required: name == "base64", Use: shape.Use{Shape: shape.Named("String")}, Annotations: shape.Annotations{Doc: doc},
		}
	}
	return &shape.Shape{Kind: shape.Object, Name: "File", Description: "A file to send.", Properties: []*shape.Property{
		field("name", ""), field("type", "Its media type."), field("base64", "Its bytes."),
	}}
}

// chooseBody returns the body to send, or nil. It prefers JSON, then a form, then text, then bytes.
func (c *call) chooseBody() (*body, error) {
	declared := c.op.Body
	if declared == nil || len(declared.Content) == 0 {
		return nil, nil
	}
	if c.op.Method == http.MethodGet {
		if declared.Required {
			return nil, errors.New("it needs a body, which a GET cannot carry")
		} else if s := declared.Content[0].Schema; s == nil || !s.Closed || hasProperties(s) {
			c.note("the optional body is left out, as a GET cannot carry one")
		}
		return nil, nil
	}
	b := &body{description: declared.Description}
	asJSON, header := findJSON(declared.Content)
	form, multipart, text := find(declared.Content, ofType(spec.FormType)), find(declared.Content, ofType(spec.MultipartType)), findText(declared.Content)
	switch {
	case asJSON != nil:
		b.argument, b.contentType, b.Shape = "body", header, c.analyse(asJSON.Schema, c.owner, "").Shape
	case form != nil || multipart != nil:
		c.asForm(b, cmp.Or(form, multipart))
	case text != nil:
		b.argument, b.Shape = "text", shape.Named("String")
		if text.BaseType() != plainText {
			b.contentType = exactType(text)
		}
	default:
		b.argument, b.Shape = "text", c.file
		if mediaType := exactType(declared.Content[0]); mediaType != "" && mediaType != "application/octet-stream" {
			b.steps = []string{".type //= " + jq.Quote(mediaType)}
		}
	}
	b.Nullable = !declared.Required && (b.argument == "body" || b.argument == "text" ||
		!slices.ContainsFunc(b.Inputs(), func(p *shape.Property) bool { return p.Required }))
	return b, nil
}

// asForm makes the body a form, which is multipart if it is said to be or if it holds a file.
func (c *call) asForm(b *body, media *spec.Media) {
	b.Shape = c.analyse(media.Schema, c.owner, "").Shape
	if withFiles := c.withFiles(b.Shape); withFiles != b.Shape || media.BaseType() == spec.MultipartType {
		b.argument, b.Shape, b.steps = "multipart", withFiles, c.multipartSteps(withFiles, media)
	} else {
		b.argument, b.steps = "form", formSteps(b.Shape, media)
	}
}

// withFiles returns an object with a file for each of its strings of bytes. It is the same shape if there are none.
func (c *call) withFiles(s *shape.Shape) *shape.Shape {
	copied := *s
	copied.Properties = slices.Clone(s.Properties)
	for i, p := range s.Properties {
		file := *p
		if p.Shape == binary {
			file.Shape = c.file
		} else if p.Kind == shape.List && p.Item.Shape == binary {
			file.Shape = &shape.Shape{Kind: shape.List, Item: shape.Use{Shape: c.file}}
		} else {
			continue
		}
		copied.Properties[i] = &file
	}
	if slices.Equal(copied.Properties, s.Properties) {
		return s
	}
	return &copied
}

func (c *call) addBody(b *body) {
	if b == nil {
		return
	}
	source := c.addArgument(b.Use, shape.Annotations{Doc: b.description}, "input", "body")
	if b.contentType != "" {
		c.headers = append(c.headers, "content-type", jq.Quote(b.contentType))
	}
	c.http = append(c.http, sdl.Arg(b.argument, c.types.ToWire(source, b.Use, b.steps...)))
}

// formSteps returns the filters that encode a form's lists and objects as the
// description says. Without one, the gateway nests them as a[b][0], like deepObject.
func formSteps(form *shape.Shape, media *spec.Media) (steps []string) {
	if form.Kind != shape.Object {
		return nil
	}
	var moved, parts []string
	for _, p := range form.Inputs() {
		switch style, at := media.StyleOf(p.Key), jq.Path(p.Key); {
		case style.Name == spec.DeepObject || p.Kind == shape.Scalar || p.Kind == shape.Enum:
		case isFlat(p.Shape) && style.Separator == "":
			moved, parts = append(moved, at), append(parts, jq.Object([]string{p.Key, at + "[]?"}))
		case isFlat(p.Shape):
			steps = append(steps, "("+at+" | values) |= join("+jq.Quote(style.Separator)+")")
		case p.Kind != shape.List && style.Declared && style.Explode:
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

// bracketedLeaves is the filter that turns {a: {b: [1]}} into {"a[b][0]": 1}, one object for each scalar.
const bracketedLeaves = `tostream as [$path, $leaf] | {($path[0] + ($path[1:] | map("[\(.)]") | add)): ($leaf | scalars | values)}`

// multipartSteps returns the filter that sends each deepObject as text parts named a[b][0].
// Without it, the gateway sends an object as one JSON part, and repeats a list's name.
func (c *call) multipartSteps(form *shape.Shape, media *spec.Media) []string {
	if form.Kind != shape.Object {
		return nil
	}
	var paths, pairs []string
	for _, p := range form.Inputs() {
		isFile := p.Shape == c.file || p.Kind == shape.List && p.Item.Shape == c.file
		if media.StyleOf(p.Key).Name == spec.DeepObject && !isFile {
			paths, pairs = append(paths, jq.Path(p.Key)), append(pairs, p.Key, jq.Path(p.Key))
		}
	}
	if paths == nil {
		return nil
	}
	return []string{"[del(" + strings.Join(paths, ", ") + "), (" + jq.Pipe(jq.Object(pairs), bracketedLeaves) + ")]"}
}
