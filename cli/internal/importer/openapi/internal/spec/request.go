package spec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/internal/value"
)

// readRequest reads the parameters and the body, which Swagger counts among them.
func (r *reader) readRequest(op *Operation, n, item *node) error {
	var formFields []*node
	for _, written := range slices.Concat(item.get("parameters").items(), n.get("parameters").items()) {
		if written.is(value.Null) {
			continue
		}
		p, err := written.object("parameter")
		if err != nil {
			return err
		}
		switch in := strings.ToLower(p.text("in")); in {
		case "body":
			op.Body = &Body{p.text("description"), p.flag("required"), inEach(r.mediaTypes(n, "consumes"), r.schema(p.child("schema")))}
		case "formdata":
			formFields = append(formFields, p)
		default:
			parameter, err := r.parameter(p, in)
			if err != nil {
				return err
			}
			op.Parameters = append(op.Parameters, parameter)
		}
	}
	if formFields != nil && op.Body == nil {
		op.Body = r.form(formFields, r.mediaTypes(n, "consumes"))
	}
	body, err := n.child("requestBody").resolve()
	if body.is(value.Object) {
		op.Body = &Body{Description: body.text("description"), Required: body.flag("required")}
		op.Body.Content, err = r.content(body)
	}
	return err
}

func (r *reader) parameter(n *node, in string) (*Parameter, error) {
	p := &Parameter{
		Name: n.text("name"), In: in, Description: n.text("description"),
		Required: n.flag("required") || in == InPath, Deprecated: n.flag("deprecated"),
		Schema: r.parameterSchema(n), Style: r.style(n, in),
	}
	content, err := r.content(n)
	if len(content) > 0 {
		p.Schema, p.AsJSON = cmp.Or(content[0].Schema, &Schema{}), strings.HasSuffix(content[0].BaseType(), "json")
	}
	return p, err
}

// parameterSchema returns `schema`, or else the parameter itself, where Swagger puts its type.
func (r *reader) parameterSchema(n *node) *Schema {
	if s := r.schema(n.child("schema")); s != nil {
		return s
	}
	return r.schema(n)
}

// form makes a body of Swagger's formData parameters.
func (r *reader) form(fields []*node, consumes []string) *Body {
	media := &Media{Type: FormType, Schema: &Schema{}, styles: map[string]Style{}}
	if slices.Contains(consumes, MultipartType) && !slices.Contains(consumes, FormType) {
		media.Type = MultipartType
	}
	for _, n := range fields {
		name, s := n.text("name"), r.parameterSchema(n)
		media.Schema.Properties, media.styles[name] = append(media.Schema.Properties, Property{name, s}), r.style(n, InQuery)
		if n.flag("required") {
			media.Schema.Required = append(media.Schema.Required, name)
		}
		if s.Format == "binary" || s.Items != nil && s.Items.Format == "binary" {
			media.Type = MultipartType
		}
	}
	return &Body{Required: media.Schema.Required != nil, Content: []*Media{media}}
}

// separators has Swagger's collection formats, and OpenAPI's styles that are not written with commas.
var separators = map[string]string{"csv": ",", "ssv": " ", "tsv": "\t", "pipes": "|", "multi": "", "spaceDelimited": " ", "pipeDelimited": "|"}

// style reads the style of a parameter or of a form's field.
func (r *reader) style(n *node, in string) Style {
	s := Style{Name: n.text("style"), Declared: n.text("style") != "" || n.text("explode") != ""}
	if s.Name == "" && (in == InPath || in == InHeader) {
		s.Name = Simple
	} else if s.Name == "" {
		s.Name = Form
	}
	s.Explode = n.flag("explode") || n.text("explode") == "" && s.Name == Form
	if format := n.text("collectionFormat"); format != "" || r.isSwagger && !s.Declared {
		s.Separator = separators[cmp.Or(format, "csv")]
	} else if !s.Explode || s.Name == Simple {
		s.Separator = cmp.Or(separators[s.Name], ",")
	}
	return s
}
