package startup

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

const subgraphAddress = "127.0.0.1:4010"

// serveSubgraph answers for every subgraph of [supergraph]. Each scalar's value is its field's name.
func serveSubgraph(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Query     string `json:"query"`
		Variables object `json:"variables"`
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	document, err := parser.ParseQuery(&ast.Source{Input: request.Query})
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	data := resolve("Query", document.Operations[0].SelectionSet, request.Variables)
	_ = json.NewEncoder(w).Encode(object{"data": data}) // a lost reply fails the check of the answer
}

func resolve(typeName string, selections ast.SelectionSet, variables object) object {
	result := object{}
	for _, selection := range selections {
		if fragment, ok := selection.(*ast.InlineFragment); ok && fragment.TypeCondition == typeName {
			maps.Copy(result, resolve(typeName, fragment.SelectionSet, variables))
		}
		switch field, ok := selection.(*ast.Field); {
		case !ok:
		case field.Name == "__typename":
			result[field.Alias] = typeName
		case field.Name == "_entities":
			var entities []object
			for _, representation := range variables[field.Arguments[0].Value.Raw].([]any) {
				entities = append(entities, resolve(representation.(object)["__typename"].(string), field.SelectionSet, variables))
			}
			result[field.Alias] = entities
		case field.SelectionSet != nil:
			result[field.Alias] = resolve(strings.ToUpper(field.Name[:1])+field.Name[1:], field.SelectionSet, variables)
		default:
			result[field.Alias] = field.Name
		}
	}
	return result
}
