package openapi_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/importertest"
	"github.com/mainstay/mainstay/cli/internal/importer/openapi"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
)

// replyGenerator makes schemas, each with a way to make values that fit it.
type replyGenerator struct{ generator }

type sampled struct {
	schema object
	sample func() any
}

func (g replyGenerator) value(depth int) sampled {
	constant := func(schema object, values ...any) sampled {
		return sampled{schema, func() any { return pick(g.generator, values...) }}
	}
	switch g.IntN(max(9-2*depth, 4)) {
	case 0:
		return constant(object{"type": "integer"}, 0, 6430295168)
	case 1:
		return constant(object{"type": "string", "nullable": true}, "text", nil)
	case 2:
		first, second := g.name(), g.name()
		return constant(object{"enum": []string{first, second}}, first, second)
	case 3:
		return constant(object{"type": "boolean"}, true, false)
	case 4:
		item := g.value(depth + 1)
		return sampled{object{"type": "array", "items": item.schema}, func() any { return []any{item.sample(), item.sample()} }}
	case 5:
		inner := g.object(depth)
		return sampled{object{"allOf": []any{inner.schema, object{"nullable": true}}}, func() any { return pick(g.generator, inner.sample(), nil) }}
	}
	return g.choice(depth)
}

// object has a few keys, so that choices often share them. Every choice that declares "kind" lists its values.
func (g replyGenerator) object(depth int) sampled {
	tag := pick(g.generator, "a", "b", "c")
	members := map[string]sampled{"kind": {object{"const": tag}, func() any { return tag }}}
	properties, keys, required := object{}, []string{"kind"}, []string{}
	for _, key := range []string{"x", "some_y", "z z"} {
		if g.IntN(2) == 0 {
			members[key], keys = g.value(depth+1), append(keys, key)
		}
	}
	for _, key := range keys {
		if properties[key] = members[key].schema; key == "kind" && g.IntN(2) == 0 || g.IntN(2) == 0 {
			required = append(required, key)
		}
	}
	return sampled{object{"properties": properties, "required": required}, func() any {
		sample := object{}
		for _, key := range keys {
			if slices.Contains(required, key) || g.IntN(2) == 0 {
				sample[key] = members[key].sample()
			}
		}
		return sample
	}}
}

func (g replyGenerator) choice(depth int) sampled {
	var choices []sampled
	var schemas []any
	for range 2 + g.IntN(3) {
		choice := g.object(depth)
		if g.IntN(8) == 0 {
			choice = g.value(depth + 1)
		}
		choices, schemas = append(choices, choice), append(schemas, choice.schema)
	}
	schema := object{"anyOf": schemas}
	if g.IntN(3) > 0 {
		schema["discriminator"] = object{"propertyName": "kind"}
	}
	return sampled{schema, func() any { return pick(g.generator, choices...).sample() }}
}

func TestEveryReplyThatFitsItsSchemaComesThrough(t *testing.T) {
	for seed := range *seeds / 2 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			root := replyGenerator{generator{rand.New(rand.NewPCG(seed, 1))}}.choice(0)
			var rows []any
			for range 30 {
				rows = append(rows, root.sample())
			}
			description, _ := json.Marshal(object{"openapi": "3.1.0", "paths": object{"/rows": object{"get": object{"responses": object{
				"200": object{"content": object{"application/json": object{"schema": object{"type": "array", "items": root.schema}}}},
			}}}}})
			reply, _ := json.Marshal(rows)
			service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(reply) }))
			defer service.Close()

			result, files := run(t, openapi.Options{File: describe(t, string(description))})
			cfg, _ := config.Load(result.Settings)
			loaded, _ := schema.Inspect(cfg)
			query := "{ " + operationWriter{schema: loaded.AST}.field(loaded.AST.Query.Fields.ForName("rows"), 0) + " }"
			response := importertest.Serve(t, files, map[string]string{"API_URL": service.URL}).Query(query)
			if got, want := leaves(response.JSON.Get("data")), leaves(value.FromJSON(reply)); response.Errors() != "" || got != want {
				t.Errorf("got %d of %d values\n%s\n%s\n%s\n%s", got, want, response.Body, reply, description, files["api.graphqls"])
			}
		})
	}
}

// leaves counts the scalars in a value, apart from null and the names of types.
func leaves(v value.Value) (count int) {
	for _, item := range v.Items() {
		count += leaves(item)
	}
	for name, member := range v.Members() {
		if name != "__typename" {
			count += leaves(member)
		}
	}
	if !v.IsNull() && v.Kind() < value.List {
		count++
	}
	return count
}
