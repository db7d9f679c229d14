package openapi_test

import (
	"flag"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/importertest"
	"github.com/mainstay/mainstay/cli/internal/importer/openapi"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
)

var descriptions = flag.String("descriptions", "testdata", "a `folder` of descriptions to import and call")

// Each imported query and mutation is called with only its required arguments, and
// again with all. The request must be valid by the description, and the reply readable.
func TestEveryOperationSendsAValidRequest(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(*descriptions, "*.*"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no descriptions in %s: %v", *descriptions, err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			result, project := run(t, openapi.Options{File: file})
			cfg, problems := config.Load(result.Settings)
			loaded, more := schema.Inspect(cfg)
			if problems = append(problems, more...); len(problems) > 0 {
				t.Fatalf("check says:\n%v", problems)
			}

			mock := newMock(t, file)
			service := httptest.NewServer(mock)
			defer service.Close()
			env := map[string]string{}
			for _, v := range result.Variables {
				env[v.Name] = "secret"
			}
			env[result.Variables[0].Name] = service.URL
			g := importertest.Serve(t, project, env)

			streams := 0
			for _, object := range loaded.Objects {
				for _, field := range object.Fields {
					if field.Root == ast.Subscription {
						streams++
					} else if field.Source != nil {
						for _, all := range []bool{false, true} {
							query := string(field.Root) + " { " + operationWriter{loaded.AST, all}.field(field.Def, 0) + " }"
							if response := g.Query(query); response.Errors() != "" {
								t.Errorf("%s\n%s", query, response.JSON.Get("errors"))
							}
						}
					}
				}
			}
			if called := mock.Operations(); called != result.Imported-streams {
				t.Errorf("%d operations were called, of %d", called, result.Imported-streams)
			}
			t.Logf("called %d of the description's %d operations", mock.Operations(), result.Operations)
		})
	}
}

// operationWriter writes operations from a schema alone, as a client would.
type operationWriter struct {
	schema *ast.Schema
	// optional fills in optional arguments and input fields too.
	optional bool
}

const maxDepth = 3

func (w operationWriter) field(def *ast.FieldDefinition, depth int) string {
	var arguments []string
	for _, arg := range def.Arguments {
		if arg.Type.NonNull || w.optional {
			arguments = append(arguments, arg.Name+": "+w.value(arg.Type, arg.Description, 0))
		}
	}
	text := def.Name
	if arguments != nil {
		text += "(" + strings.Join(arguments, ", ") + ")"
	}
	t := w.schema.Types[def.Type.Name()]
	if t.IsLeafType() {
		return text
	}
	text += " { __typename"
	for _, object := range w.schema.GetPossibleTypes(t) {
		for _, f := range object.Fields {
			if depth < maxDepth {
				text += fmt.Sprintf(" ... on %s { %[1]s_%s: %s }", object.Name, f.Name, w.field(f, depth+1))
			}
		}
	}
	return text + " }"
}

var allowedValue = regexp.MustCompile("(?:Always|One of) `([^`]*)`")

func (w operationWriter) value(t *ast.Type, description string, depth int) string {
	if t.Elem != nil {
		return fmt.Sprintf("[%s, %[1]s]", w.value(t.Elem, description, depth))
	}
	def := w.schema.Types[t.Name()]
	if def.Name == "FileInput" {
		return `{base64: "aGk="}`
	}
	switch def.Kind {
	case ast.Enum:
		return def.EnumValues[len(def.EnumValues)-1].Name
	case ast.InputObject:
		var fields []string
		oneOf := def.Directives.ForName("oneOf") != nil
		for i, f := range def.Fields {
			if oneOf && i == 0 || !oneOf && (f.Type.NonNull || w.optional && depth < maxDepth) {
				fields = append(fields, f.Name+": "+w.value(f.Type, f.Description, depth+1))
			}
		}
		return "{" + strings.Join(fields, ", ") + "}"
	}
	text := "1"
	if match := allowedValue.FindStringSubmatch(description); match != nil {
		text = match[1]
	}
	switch {
	case slices.Contains([]string{"String", "ID"}, def.Name):
		return fmt.Sprintf("%q", text)
	case def.Name == "Boolean":
		return "true"
	case def.Name == "JSON":
		return "{}"
	}
	return text
}
