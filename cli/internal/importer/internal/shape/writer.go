package shape

import (
	"cmp"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/sdl"
	"github.com/mainstay/mainstay/internal/coerce"
	"github.com/mainstay/mainstay/internal/value"
)

// Writer adds the types of shapes to a schema, each once.
type Writer struct {
	// NeedsSnakeCase is set once a field relies on `keys: snake_case`.
	NeedsSnakeCase bool

	schema         *sdl.Schema
	allowSnakeCase bool
	outputs        map[*Shape]*sdl.Definition
	inputs         map[*Shape]*sdl.Definition
	// unfinished holds the inputs whose fields are being added.
	unfinished map[*Shape]bool
	converted  map[*Shape]bool
	scalars    map[string]string
	// extended lists the unions that have a base.
	extended []*Shape
}

// NewWriter returns a writer. Unless allowSnakeCase is set, no field relies on the service's `keys` setting.
func NewWriter(schema *sdl.Schema, allowSnakeCase bool) *Writer {
	return &Writer{
		schema: schema, allowSnakeCase: allowSnakeCase,
		outputs: map[*Shape]*sdl.Definition{}, inputs: map[*Shape]*sdl.Definition{},
		unfinished: map[*Shape]bool{}, converted: map[*Shape]bool{}, scalars: map[string]string{},
	}
}

// Finish does what needs all the types.
func (w *Writer) Finish() {
	for _, union := range w.extended {
		w.makeInterface(union)
	}
}

var customScalars = map[string]struct{ description, specifiedBy string }{
	JSON:   {"Any JSON value.", ""},
	Int64:  {"A whole number of up to 64 bits. JavaScript rounds those past 2^53.", coerce.LongURL},
	UInt64: {"A whole number of up to 64 bits, with no sign. JavaScript rounds those past 2^53.", coerce.UnsignedLongURL},
}

// scalar returns a scalar's name, and declares a custom one unless the project has it.
func (w *Writer) scalar(s *Shape, subject string) string {
	if s.Loss != "" {
		w.schema.Note(subject, "%s", s.Loss)
	}
	custom, isCustom := customScalars[s.Name]
	if existing := w.schema.Existing(s.Name); !isCustom || existing != nil && existing.Kind == ast.Scalar {
		return s.Name
	}
	if w.scalars[s.Name] == "" {
		def := w.schema.Add(&sdl.Definition{Keyword: sdl.Scalar, Name: w.schema.ClaimType(s.Name), Description: custom.description})
		if custom.specifiedBy != "" {
			def.Directives = []sdl.Directive{{Name: "specifiedBy", Arguments: []sdl.Argument{sdl.Arg("url", custom.specifiedBy)}}}
		}
		w.scalars[s.Name] = def.Name
	}
	return w.scalars[s.Name]
}

// define adds a type for a shape, and records it in known before its fields can refer to it.
func (w *Writer) define(known map[*Shape]*sdl.Definition, s *Shape, keyword sdl.Keyword, name string) *sdl.Definition {
	def := w.schema.Add(&sdl.Definition{Keyword: keyword, Name: w.schema.ClaimType(name), Description: s.Description})
	if known[s] = def; s.Loss != "" {
		w.schema.Note(def.Name, "%s", s.Loss)
	}
	return def
}

// describe returns the property's description, unless its type carries the same.
func (p *Property) describe() string {
	text := cmp.Or(p.Doc, p.Description)
	if p.Kind != Scalar && p.Kind != List && p.Kind != Map && text == p.Description {
		text = ""
	}
	return Sentences(text, p.Remark)
}

// Sentences joins the texts that are not empty.
func Sentences(texts ...string) (joined string) {
	for _, text := range texts {
		switch text = strings.TrimSpace(text); {
		case joined == "" || text == "":
		case strings.Contains(joined, "\n"):
			joined += "\n\n"
		case strings.HasSuffix(joined, "."):
			joined += " "
		default:
			joined += ". "
		}
		joined += text
	}
	return joined
}

// Code writes a value for a description, which is Markdown.
func Code(v value.Value) string {
	if v.Kind() == value.String && v.Text() != "" {
		return "`" + v.Text() + "`"
	}
	return "`" + v.String() + "`"
}
