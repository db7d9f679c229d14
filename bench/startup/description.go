package startup

import "fmt"

type object = map[string]any

// description returns an OpenAPI description with five operations for each resource. Its
// keys are in snake_case and its enums awkward, so that the schema has much jq to compile.
// Each resource refers to another, in one large cycle.
func description(operations int) object {
	resources := operations / 5
	ref := func(name string, i int) object { return object{"$ref": fmt.Sprint("#/components/schemas/", name, i)} }
	content := func(schema object) object { return object{"application/json": object{"schema": schema}} }
	answers := func(schema object) object {
		return object{"200": object{"description": "ok", "content": content(schema)}, "404": object{"description": "none"}}
	}
	text := object{"type": "string", "description": "Some words that say what this is."}

	paths, schemas := object{}, object{}
	for i := range resources {
		thing := ref("Thing", i)
		properties := object{
			"id":      object{"type": "integer", "format": "int64", "readOnly": true},
			"state":   object{"type": "string", "enum": []string{"new", "in-use", "retired"}},
			"parts":   object{"type": "array", "items": ref("Part", i)},
			"related": object{"readOnly": true, "allOf": []any{ref("Thing", (i+1)%resources)}},
		}
		for j := range 10 {
			properties[fmt.Sprint("field_", string(rune('a'+j)))] = text
		}
		schemas[fmt.Sprint("Thing", i)] = object{"type": "object", "required": []string{"id", "state"}, "properties": properties}
		schemas[fmt.Sprint("Part", i)] = object{"type": "object", "properties": object{"part_name": text, "unit_count": object{"type": "integer"}}}

		write := object{"requestBody": object{"required": true, "content": content(thing)}, "responses": answers(thing)}
		paths[fmt.Sprint("/things", i)] = object{
			"get": object{
				"parameters": []any{object{"name": "page_size", "in": "query", "schema": object{"type": "integer"}}},
				"responses":  answers(object{"type": "array", "items": thing}),
			},
			"post": write,
		}
		paths[fmt.Sprintf("/things%d/{id}", i)] = object{
			"parameters": []any{object{"name": "id", "in": "path", "required": true, "schema": text}},
			"get":        object{"responses": answers(thing)},
			"put":        write,
			"delete":     object{"responses": object{"204": object{"description": "gone"}}},
		}
	}
	return object{
		"openapi": "3.0.3", "info": object{"title": "Large", "version": "1"}, "servers": []any{object{"url": "http://127.0.0.1:4000"}},
		"paths": paths, "components": object{"schemas": schemas},
	}
}
