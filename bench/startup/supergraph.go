package startup

import (
	"fmt"
	"strings"
)

const supergraphHeader = `
schema @link(url: "https://specs.apollo.dev/link/v1.0") @link(url: "https://specs.apollo.dev/join/v0.3", for: EXECUTION) { query: Query }
directive @link(url: String, as: String, for: link__Purpose, import: [link__Import]) repeatable on SCHEMA
directive @join__graph(name: String!, url: String!) on ENUM_VALUE
directive @join__type(graph: join__Graph!, key: join__FieldSet, extension: Boolean! = false, resolvable: Boolean! = true, isInterfaceObject: Boolean! = false) repeatable on OBJECT | INTERFACE | UNION | ENUM | INPUT_OBJECT | SCALAR
directive @join__field(graph: join__Graph, requires: join__FieldSet, provides: join__FieldSet, type: String, external: Boolean, override: String, usedOverridden: Boolean) repeatable on FIELD_DEFINITION | INPUT_FIELD_DEFINITION
scalar join__FieldSet
scalar link__Import
enum link__Purpose { SECURITY EXECUTION }
`

// supergraph returns a composed schema. Each subgraph has ten entities of its own, with a Query field for each, adds
// a field to the entity Product, and refers to the next subgraph's entities. A field's type is its name with a capital.
func supergraph(subgraphs int) string {
	var graphs, queryTypes, queryFields, productTypes, productFields, entities strings.Builder
	for g := range subgraphs {
		next, previous := (g+1)%subgraphs, (g+subgraphs-1)%subgraphs
		fmt.Fprintf(&graphs, "  G%d @join__graph(name: \"g%[1]d\", url: \"http://%s/g%[1]d\")\n", g, subgraphAddress)
		fmt.Fprintf(&queryTypes, " @join__type(graph: G%d)", g)
		fmt.Fprintf(&productTypes, ` @join__type(graph: G%d, key: "id")`, g)
		fmt.Fprintf(&productFields, "  thing%dx0: Thing%[1]dx0 @join__field(graph: G%[1]d)\n", g)
		for e := range 10 {
			fmt.Fprintf(&queryFields, "  thing%dx%d(id: ID!): Thing%[1]dx%[2]d @join__field(graph: G%[1]d)\n", g, e)
			fmt.Fprintf(&entities, "type Thing%dx%d @join__type(graph: G%[1]d, key: \"id\") @join__type(graph: G%[3]d, key: \"id\") {\n  id: ID!\n", g, e, previous)
			fmt.Fprintf(&entities, "  thing%dx%d: Thing%[1]dx%[2]d @join__field(graph: G%[3]d)\n", next, e, g)
			fmt.Fprintf(&entities, "  product: Product @join__field(graph: G%d)\n", g)
			for f := range 10 {
				fmt.Fprintf(&entities, "  text%d: String @join__field(graph: G%d)\n", f, g)
			}
			entities.WriteString("}\n")
		}
	}
	return fmt.Sprintf("%senum join__Graph {\n%s}\ntype Query%s {\n%s}\ntype Product%s {\n  id: ID!\n%s}\n%s",
		supergraphHeader, &graphs, &queryTypes, &queryFields, &productTypes, &productFields, &entities)
}

// productPage returns a query that needs every subgraph twice, and its answer.
func productPage(subgraphs int) (query string, answer object) {
	var fields strings.Builder
	product := object{}
	for g := range subgraphs {
		own, next := fmt.Sprintf("thing%dx0", g), fmt.Sprintf("thing%dx0", (g+1)%subgraphs)
		fmt.Fprintf(&fields, "%s { text0 %s { text1 } } ", own, next)
		product[own] = object{"text0": "text0", next: object{"text1": "text1"}}
	}
	return `{ thing0x1(id: "id") { product { ` + fields.String() + `} } }`, object{"thing0x1": object{"product": product}}
}
