package openapi_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/mainstay/mainstay/cli/internal/importer"
	"github.com/mainstay/mainstay/cli/internal/importer/openapi"
)

var seeds = flag.Uint64("seeds", 60, "the number of random descriptions to import")

type object = map[string]any

// generator makes descriptions whose names are awkward and whose schemas refer to each other in every way.
type generator struct{ *rand.Rand }

const components = 6

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) name() string {
	return pick(g, "id", "userId", "user_id", "UserID", "type", "Query", "input", "2fa", "__proto", "", "a b", "größe", "名前", "true", "if", "end",
		`"""`, `a"b\`, `\(1)`, "$x", "{y}", "a.b", "a-b", "line\nbreak", "JSON", "Int64", "x[]", "on", "reduce", "key", "value")
}

func (g generator) schemas(depth int) (list []any) {
	for range 1 + g.IntN(3) {
		list = append(list, g.schema(depth+1))
	}
	return list
}

func (g generator) schema(depth int) object {
	kinds := 10
	if depth > 2 {
		kinds = 4
	}
	switch g.IntN(kinds) {
	case 0, 1:
		return object{"$ref": fmt.Sprint("#/components/schemas/", []string{"Pet", "pet", "Query", "1st", "PetInput", "JSON"}[g.IntN(components)])}
	case 2:
		return object{"type": pick(g, "string", "integer", "number", "boolean", "object"), "nullable": g.IntN(4) == 0, "description": g.name()}
	case 3:
		return object{"enum": []any{g.name(), g.name(), pick[any](g, g.name(), g.name(), nil, 1)}}
	case 4:
		return object{"type": "array", "items": g.schema(depth + 1)}
	case 5:
		return object{"additionalProperties": g.schema(depth + 1)}
	case 6:
		return object{pick(g, "allOf", "oneOf", "anyOf"): g.schemas(depth)}
	}
	properties, required := object{}, []string{}
	for range 1 + g.IntN(4) {
		name, schema := g.name(), g.schema(depth+1)
		schema[pick(g, "readOnly", "writeOnly", "deprecated", "x-a", "x-b", "x-c")] = true
		properties[name] = schema
		if g.IntN(2) == 0 {
			required = append(required, name)
		}
	}
	schema := object{"properties": properties, "required": required}
	if g.IntN(3) == 0 {
		schema[pick(g, "allOf", "oneOf")] = g.schemas(depth)
	}
	if g.IntN(3) == 0 {
		schema["discriminator"] = object{"propertyName": g.name()}
	}
	return schema
}

func (g generator) description() object {
	schemas, paths := object{}, object{"/": object{"get": object{}}}
	for _, name := range []string{"Pet", "pet", "Query", "1st", "PetInput", "JSON"} {
		for schemas[name] == nil || schemas[name].(object)["$ref"] != nil {
			schemas[name] = g.schema(0)
		}
	}
	content := func(mediaType string) object {
		return object{"content": object{mediaType: object{"schema": g.schema(1)}}}
	}
	for i := range 5 {
		var parameters []any
		for range g.IntN(4) {
			parameters = append(parameters, object{
				"name": pick(g, "id", g.name()), "in": pick(g, "query", "query", "path", "header", "cookie"), "required": g.IntN(4) == 0,
				"style": pick(g, "", "", "deepObject", "label", "matrix", "pipeDelimited"), "explode": g.IntN(2) == 0, "schema": g.schema(1),
			})
		}
		paths[fmt.Sprintf("/%d/%s/{id}", i, g.name())] = object{pick(g, "get", "post"): object{
			"operationId": g.name(), "summary": g.name(), "tags": []string{g.name()}, "parameters": parameters,
			"requestBody": content(pick(g, "application/json", "application/x-www-form-urlencoded")),
			"responses":   object{"200": content(pick(g, "application/json", "application/json", "text/event-stream"))},
		}}
	}
	return object{"openapi": pick(g, "3.0.3", "3.1.0"), "info": object{"title": g.name()}, "paths": paths, "components": object{"schemas": schemas}}
}

// Import checks what it writes, so it is enough that it succeeds.
func TestRandomDescriptionsPassCheck(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			text, err := json.Marshal(generator{rand.New(rand.NewPCG(seed, 0))}.description())
			if err != nil {
				t.Fatal(err)
			}
			opts := options(describe(t, string(text)), t.TempDir(), importer.Choices{KeepNames: seed%4 == 0})
			if _, err := openapi.Import(t.Context(), opts); err != nil {
				t.Fatalf("%v\n%s", err, text)
			}
		})
	}
}

// A description that is half written has keys with nothing after them.
func TestAnyPartMayBeEmpty(t *testing.T) {
	for _, file := range []string{"testdata/harbour.yaml", "testdata/kennel.yaml"} {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var root yaml.Node
		if err := yaml.Unmarshal(text, &root); err != nil {
			t.Fatal(err)
		}
		tried := map[string]bool{}
		var empty func(node *yaml.Node, place string)
		empty = func(node *yaml.Node, place string) {
			for i, child := range node.Content {
				key := "-"
				if node.Kind == yaml.MappingNode && i%2 == 0 {
					continue
				} else if node.Kind == yaml.MappingNode {
					key = node.Content[i-1].Value
				}
				if !tried[place+key] && child.Kind != yaml.ScalarNode {
					tried[place+key] = true
					node.Content[i] = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Value: "null"}
					changed, err := yaml.Marshal(&root)
					if err != nil {
						t.Fatal(err)
					}
					importsOrRefuses(t, string(changed))
					node.Content[i] = child
				}
				empty(child, key)
			}
		}
		empty(&root, "")
	}
}

func importsOrRefuses(t *testing.T, text string) {
	_, err := openapi.Import(t.Context(), options(describe(t, text), t.TempDir(), importer.Choices{}))
	if err != nil && strings.Contains(err.Error(), "would not pass") {
		t.Fatal(err)
	}
}

// Any text is imported or refused with a reason, and never gets as far as a project that fails `check`.
func FuzzImport(f *testing.F) {
	f.Add(pets)
	for _, file := range []string{"testdata/harbour.yaml", "testdata/kennel.yaml"} {
		text, err := os.ReadFile(file)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Count(text, "$ref") != strings.Count(text, `$ref: "#`) {
			t.Skip("it might name a file outside the test's folder")
		}
		importsOrRefuses(t, text)
	})
}
