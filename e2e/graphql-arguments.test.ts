// What `args` makes of a parent's JSON reaches a graphql-js service as it is.
import assert from "node:assert/strict";
import { json } from "node:stream/consumers";
import { after, before, test } from "node:test";
import { buildSchema, graphql, type FormattedExecutionResult } from "graphql";
import { startGateway, startService, type Gateway, type Running } from "./support/gateway.ts";

const schema = buildSchema(`
  scalar JSON
  enum Order { OLD NEW }
  input Filter { like: [JSON!]!, limit: Int = 5, order: Order }
  type Query { echo(filter: Filter!, order: Order): JSON }`);
const attributes = [{ size: 1 }, { "top colour": "red", "": { "1": null } }, { $enum: "DATA" }];

let introspections = 0;
let service: Running, gateway: Gateway;

before(async () => {
  service = await startService(async (request, response) => {
    const { query, variables } = (await json(request)) as { query: string; variables?: Record<string, unknown> };
    if (query.includes("__schema") && request.url === "/closed") return void response.writeHead(400).end(`{"errors": [{"message": "Off."}]}`);
    if (query.includes("__schema")) introspections++;
    response.end(JSON.stringify(await graphql({ schema, source: query, variableValues: variables, rootValue: { echo: (args: object) => args } })));
  });
  const echo = (name: string, more = "") => `(limit: Int): JSON @graphql(service: "${name}", field: "echo", args: "{filter: {like: [.attributes], limit: $args.limit}}" ${more})`;
  gateway = await startGateway({
    "mainstay.yaml": `deadline: 10s\nservices: {open: {url: "${service.origin}", timeout: 10s}, closed: {url: "${service.origin}/closed", timeout: 10s}}`,
    "schema.graphqls": `
      scalar JSON
      type Query {
        products: [Product!]! @value(jq: ${JSON.stringify(JSON.stringify(attributes.map((attributes) => ({ attributes, order: "NEW" }))))})
        many: [Product!]! @value(jq: "[range(2000) | {id: .}]")
      }
      type Product {
        open${echo("open")}
        closed${echo("closed")}
        declared${echo("closed", `types: "filter: Filter!"`)}
        enums: JSON @graphql(service: "closed", field: "echo", types: "filter: Filter!, order: Order",
          args: """{filter: {like: [1], order: {"$enum": "OLD"}}, order}""")
        copies(text: String): JSON @graphql(service: "open", field: "echo", args: "{filter: {like: [.id, $args.text]}}")
      }`,
  });
});

after(async () => {
  await gateway?.stop();
  await service.stop();
});

async function ask(query: string) {
  const response = await fetch(gateway.url, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify({ query }) });
  return (await response.json()) as FormattedExecutionResult<{ products: { got: unknown }[] }>;
}

const echoes = (limit: number) => attributes.map((like) => ({ got: { filter: { like: [like], limit } } }));

test("a key that is no GraphQL name goes in a variable, whose type is asked for once", async () => {
  assert.deepEqual(await ask("{ products { got: open } }"), { data: { products: echoes(5) } });
  assert.deepEqual(await ask("{ products { got: open(limit: 2) } }"), { data: { products: echoes(2) } });
  assert.equal(introspections, 1);
});

test("without introspection only those parents fail, until `types` names the type", async () => {
  const { data, errors } = await ask("{ products { got: closed } }");
  assert.deepEqual(data?.products, [echoes(5)[0], { got: null }, { got: null }]);
  assert.deepEqual(errors?.map((error) => error.extensions?.code), ["BAD_UPSTREAM_DATA", "BAD_UPSTREAM_DATA"]);
  assert.match(gateway.output(), /@graphql\(types: \\"filter: JSON/);
  assert.deepEqual(await ask("{ products { got: declared } }"), { data: { products: echoes(5) } });
});

test("in a variable, a string or $enum fills an enum", async () => {
  const { data } = await ask("{ products { got: enums } }");
  assert.deepEqual(data?.products[0]?.got, { filter: { like: [1], limit: 5, order: "OLD" }, order: "NEW" });
});

test("a large argument that is copied for every parent meets limits.memory", async () => {
  const { errors } = await ask(`{ many { copies(text: "${"x".repeat(1_500_000)}") } }`);
  assert.match(errors?.[0]?.message ?? "", /limits\.memory/);
});
