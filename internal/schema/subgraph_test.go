package schema_test

import (
	"strings"
	"testing"
)

func TestPublishedSchemaHasFederationsDirectivesAndNoneOfOurs(t *testing.T) {
	const link = `extend schema @link(url: "https://specs.apollo.dev/federation/v2.9", import: ["@key", "@composeDirective", {name: "@inaccessible", as: "@internal"}]) ` +
		`@composeDirective(name: "@custom")`
	sdl := mustLoad(t, link+`
		directive @custom on OBJECT
		directive @key(fields: String!) repeatable on OBJECT
		scalar _Any
		type Query {
			"Finds one."
			product(id: ID!, region: String @internal): Product! @lookup @http(service: "catalog", get: "/{$args.id}") @cache(ttl: "1s")
			_entities(representations: [_Any!]!): [_Entity]!
		}
		type Product @auth { id: ID! cost: Int @internal secret: Int @inaccessible }
		extend type Product @key(fields: "id") @custom { old: Int @deprecated @federation__requiresScopes(scopes: [["a"]]) }
		extend type User @key(fields: "id") { id: ID! @federation__external }`).SDL()

	want := strings.Join(strings.Fields(link+`
		directive @custom on OBJECT
		type Query { """ Finds one. """ product(id: ID!, region: String @internal): Product! }
		type Product @key(fields: "id") @custom { id: ID! cost: Int @internal old: Int @deprecated @federation__requiresScopes(scopes: [["a"]]) }
		extend type User @key(fields: "id") { id: ID! @federation__external }`), "")
	if strings.Join(strings.Fields(sdl), "") != want {
		t.Errorf("got\n%s", sdl)
	}
}
