// Mainstay's subgraphs, composed by the Guild's composer and served by a Mainstay router.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { composeServices, type ServiceDefinition } from "@theguild/federation-composition";
import { parse, type FormattedExecutionResult } from "graphql";
import { meros } from "meros/browser";
import { merge, type Payload } from "./differential/merge.ts";
import { binary, root, startGateway, startService } from "./support/gateway.ts";

interface Degraded {
  path: (string | number)[];
  served: string;
}
type Result<Data> = FormattedExecutionResult<Data, { degraded?: Degraded[]; omitted?: { errors: number; degraded: number } }>;

function post(url: string, query: string, accept = "application/json"): Promise<Response> {
  return fetch(url, { method: "POST", headers: { accept, "content-type": "application/json" }, body: JSON.stringify({ query }) });
}

async function ask<Data>(url: string, query: string): Promise<Result<Data>> {
  return (await (await post(url, query)).json()) as Result<Data>;
}

function compose(subgraphs: ServiceDefinition[]): string {
  const composed = composeServices(subgraphs);
  if (composed.errors) assert.fail(composed.errors.join("\n"));
  return composed.supergraphSdl;
}

const marks = (result: Result<unknown>) => result.extensions?.degraded?.map(({ path, served }) => `${path.join(".")} ${served}`);

const patient = "deadline: 1m\ncoreDeadline: 1m\n";

function startSubgraphs(t: TestContext, schemas: Record<string, string>, settings: string) {
  return Promise.all(
    Object.entries(schemas).map(async ([name, schema]) => {
      const { url, stop } = await startGateway({ "schema.graphqls": schema, "mainstay.yaml": patient + settings });
      t.after(stop);
      const { data } = await ask<{ _service: { sdl: string } }>(url, "{ _service { sdl } }");
      return { name, url, typeDefs: parse(data?._service.sdl ?? "") };
    }),
  );
}

async function startRouter(t: TestContext, subgraphs: ServiceDefinition[]) {
  const services = subgraphs.map(({ name }) => `${name}: {timeout: 1m}`).join(", ");
  const router = await startGateway({
    "supergraph.graphql": compose(subgraphs),
    "mainstay.yaml": `supergraph: supergraph.graphql\n${patient}services: {${services}}`,
  });
  t.after(() => router.stop());
  return router;
}

test("the example's supergraph is current", () => {
  const example = join(root, "examples", "federation");
  const supergraph = compose(
    ["products", "reviews", "shipping"].map((name) => ({
      name,
      url: `http://127.0.0.1:4301/${name}/graphql`,
      typeDefs: parse(execFileSync(binary(), ["schema"], { cwd: join(example, "subgraphs", name), encoding: "utf8" })),
    })),
  );
  const file = join(example, "supergraph.graphql");
  const text = `${supergraph.trim().replace(/[ \t]+$/gm, "").replace(/\n{3,}/g, "\n\n")}\n`;
  if (process.env.UPDATE) writeFileSync(file, text);
  assert.equal(readFileSync(file, "utf8"), text, "Run this test with UPDATE=1.");
});

// One imports its directives, one renames them, and one uses the namespace.
const schemas = {
  products: `
    extend schema @link(url: "https://specs.apollo.dev/federation/v2.9", import: ["@key", "@inaccessible"])
    type Query {
      product(id: ID!): Product @core @lookup @cache(staleIfError: "1h")
        @http(service: "rest", get: "/products?id={$keys}") @batch(key: "$args.id", match: ".id")
    }
    type Product @key(fields: "id") { id: ID!, name: String, grams: Int @inaccessible }`,
  carts: `
    extend schema @link(url: "https://specs.apollo.dev/federation/v2.0", import: [{name: "@key", as: "@id"}])
    schema { query: Root }
    type Root { cart: [Line!]! @value(jq: "[2, 1, 2] | map({product: {id: tostring}})") }
    type Line { product: Product }
    type Product @id(fields: "id", resolvable: false) { id: ID! }`,
  shipping: `
    extend schema @link(url: "https://specs.apollo.dev/federation/v2.3")
    extend type Product @federation__key(fields: "id") {
      id: ID!
      grams: Int @federation__external
      postage: Int @federation__requires(fields: "grams") @http(service: "rest", get: "/postage/{.grams}") @fallback(value: 99)
    }`,
};

test("a subgraph's stale and fallback values arrive at the router's paths", async (t) => {
  let catalogIsDown = false;
  const calls: string[] = [];
  const rest = await startService((request, response) => {
    const url = new URL(request.url ?? "", "http://rest");
    calls.push(url.pathname);
    if (url.pathname === "/postage/100") return void response.end("5");
    if (url.pathname !== "/products" || catalogIsDown) return void response.writeHead(500).end();
    response.end(JSON.stringify(url.searchParams.getAll("id").map((id) => ({ id, name: `Product ${id}`, grams: 100 * Number(id) }))));
  });
  t.after(() => rest.stop());
  const subgraphs = await startSubgraphs(t, schemas, `services: {rest: {url: "${rest.origin}", timeout: 1m, retries: 0}}`);
  const router = await startRouter(t, subgraphs);

  const query = "{ cart { item: product { name postage } } }";
  const line = (id: number, postage: number) => ({ item: { name: `Product ${id}`, postage } });
  const data = { cart: [line(2, 99), line(1, 5), line(2, 99)] };

  const healthy = await ask(router.url, query);
  assert.deepEqual([healthy.data, healthy.errors], [data, undefined]);
  assert.deepEqual(marks(healthy), ["cart.0.item.postage FALLBACK", "cart.2.item.postage FALLBACK"]);
  assert.deepEqual(calls.toSorted(), ["/postage/100", "/postage/200", "/products"]);

  catalogIsDown = true;
  const stale = await ask(router.url, query);
  assert.deepEqual([stale.data, stale.errors], [data, undefined]);
  assert.deepEqual(marks(stale), [
    "cart.0.item.name STALE", "cart.0.item.postage FALLBACK",
    "cart.1.item.name STALE", "cart.1.item.postage STALE", // it was worked out from a stale weight
    "cart.2.item.name STALE", "cart.2.item.postage FALLBACK",
  ]);

  const hidden = await ask(router.url, `{ product(id: 1) { grams } }`);
  assert.match(hidden.errors?.[0]?.message ?? "", /Cannot query field "grams"/);

  await t.test("_entities can be streamed, and its fields deferred", async () => {
    catalogIsDown = false;
    const all = `[{__typename: "Product", id: 1}, {__typename: "Nothing"}, {__typename: "Product", id: 3}]`;
    const streamed = `{ _entities(representations: ${all}) @stream(initialCount: 1) { ... on Product { id ... @defer { name } } } }`;
    const parts = await meros<Payload>(await post(subgraphs[0]?.url ?? "", streamed, "multipart/mixed;deferSpec=20220824"));
    assert.ok(!(parts instanceof Response));
    const payloads: Payload[] = [];
    for await (const part of parts) payloads.push(part.body as Payload);
    assert.deepEqual(merge(payloads).data, { _entities: [{ id: "1", name: "Product 1" }, null, { id: "3", name: "Product 3" }] });
  });
});

test("a router loses none of a subgraph's failures", async (t) => {
  const link = `extend schema @link(url: "https://specs.apollo.dev/federation/v2.9", import: ["@key"])`;
  const count = 8000; // more than a response lists
  const schemas = {
    shelves: `${link}
      type Query { products: [Product!]! @value(jq: "[range(${count}) | {id: tostring}]"), seller: Seller! @value(jq: "{id: 1}") }
      type Product @key(fields: "id") { id: ID! }
      type Seller @key(fields: "id") { id: ID! }`,
    ranks: `${link}
      type Query { sellerById(id: ID!): Seller @lookup @http(service: "down", get: "/sellers/{$args.id}") @fallback(value: null) }
      type Product @key(fields: "id") {
        id: ID!
        stars: Int @http(service: "down", get: "/stars")
        rank: Int @http(service: "down", get: "/rank") @fallback(value: 0)
      }
      type Seller @key(fields: "id") { id: ID!, name: String }`,
  };
  const down = await startService((_, response) => response.writeHead(500).end());
  t.after(() => down.stop());
  const subgraphs = await startSubgraphs(t, schemas, `services: {down: {url: "${down.origin}", timeout: 1m}}`);
  const router = await startRouter(t, subgraphs);

  const seller = await ask(router.url, "{ seller { name } }");
  assert.deepEqual([seller.data, seller.errors, marks(seller)], [{ seller: { name: null } }, undefined, ["seller.name FALLBACK"]]);

  const { errors, extensions: ofStars } = await ask(router.url, "{ products { stars } }");
  assert.equal((errors?.length ?? 0) + (ofStars?.omitted?.errors ?? 0), count);
  const { extensions: ofRanks } = await ask(router.url, "{ products { rank } }");
  assert.equal((ofRanks?.degraded?.length ?? 0) + (ofRanks?.omitted?.degraded ?? 0), count);
});
