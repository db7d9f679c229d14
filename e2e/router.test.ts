// The gateway's protections, over a supergraph of real Apollo subgraphs.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHmac } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, beforeEach, test, type TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { meros } from "meros/browser";
import { startShop } from "./federation/shop.ts";
import { binary, startGateway } from "./support/gateway.ts";

const shop = await startShop();
after(() => shop.stop());
beforeEach(() => Object.assign(shop, { calls: [], faults: {} }));

const secret = "0123456789abcdef0123456789abcdef";
const hang = () => new Promise<object>(() => {});
const asked = (subgraph: string) => shop.calls.filter((call) => call.subgraph === subgraph);

function bearer(scope: string): Record<string, string> {
  const claims = { iss: "i", aud: "a", sub: "ada", scope, exp: Math.floor(Date.now() / 1000) + 600 };
  const signed = [{ alg: "HS256", typ: "JWT" }, claims].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  return { authorization: `Bearer ${signed}.${createHmac("sha256", secret).update(signed).digest("base64url")}` };
}

interface Entry {
  path?: (string | number)[];
  code?: string;
  served?: string;
  extensions?: { code: string };
}

/** Starts a gateway. Unless its overlay says otherwise, no call of it times out. */
async function start(t: TestContext, overlay = "") {
  const services = ["catalog", "prices", "stock", "social"].map((name) => `  ${name}: {timeout: 1m, retries: 0}`);
  const settings = [
    "supergraph: supergraph.graphql\nschema: overlay.graphqls\ndeadline: 1m",
    `auth: {secret: "${secret}", issuer: i, audience: a}`,
    `services:\n${services.join("\n")}\n  rest: {url: "${shop.origin}/rest"}`,
  ];
  const files = { "supergraph.graphql": shop.supergraph, "overlay.graphqls": overlay, "mainstay.yaml": settings.join("\n") };
  const gateway = await startGateway(files, () => ["serve", "--dev"]);
  t.after(() => gateway.stop());
  const post = (query: string, headers: Record<string, string> = {}) =>
    fetch(gateway.url, { method: "POST", headers: { "content-type": "application/json", ...headers }, body: JSON.stringify({ query }) });
  /** Returns the data as JSON, and then a word for each error and each degraded value. */
  const ask = async (query: string, headers?: Record<string, string>) => {
    const { data, errors, extensions } = (await (await post(query, headers)).json()) as { data: unknown; errors?: Entry[]; extensions?: { degraded?: Entry[] } };
    const losses = [...(errors ?? []), ...(extensions?.degraded ?? [])].map((e) => `${e.path?.join(".") ?? ""}:${e.served ?? e.extensions?.code}`);
    return [JSON.stringify(data), ...losses].join(" ");
  };
  const run = (...args: string[]) => execFileSync(binary(), args, { cwd: gateway.dir, encoding: "utf8" });
  return { gateway, post, ask, run };
}

test("a subgraph that hangs costs its fields and those that require them, and no others", async (t) => {
  const { ask } = await start(t, `extend type Product { price: Int @timeout(after: "100ms") }`);
  shop.faults.prices = hang;
  assert.equal(
    await ask(`{ products(ids: [1]) { name inStock shipping reviews { text } } }`),
    `{"products":[{"name":"Product 1","inStock":true,"shipping":null,"reviews":[{"text":"On 1"}]}]} products.0.shipping:TIMEOUT`,
  );
});

test("no branch waits for another", async (t) => {
  const { ask } = await start(t);
  // Prices answers only once the other branch has made its second call, to the same subgraph as waits for prices.
  shop.faults.prices = async (result) => {
    while (asked("stock").length === 0) await sleep(5);
    return result;
  };
  assert.equal(
    await ask(`{ products(ids: [1]) { shipping reviews { product { inStock } } } }`),
    `{"products":[{"shipping":1,"reviews":[{"product":{"inStock":true}}]}]}`,
  );
});

test("all the parents of a step share one call, in which equal representations are sent once", async (t) => {
  const { ask } = await start(t);
  await ask(`{ a: products(ids: [1, 2, 1]) { price rating } b: products(ids: [2, 3]) { price rating } featured { name } }`);
  assert.equal(shop.calls.length, 2);
  assert.deepEqual(asked("prices")[0]?.variables, { representations: ["1", "2", "3"].map((id) => ({ __typename: "Product", id })) });
});

// Every review is of product 7.
const repeated = `{ products(ids: [1, 2]) { reviews { text product { inStock price } } } }`;

test("an entity that appears twice is lost twice, at each of its paths", async (t) => {
  shop.faults.stock = () => 500;
  const lost = [0, 1].map((i) => `products.${i}.reviews.0.product.inStock:UPSTREAM_ERROR`).join(" ");
  const page = (product: string) => `{"products":[${[1, 2].map((id) => `{"reviews":[{"text":"On ${id}","product":${product}}]}`).join()}]} ${lost}`;
  assert.equal(await (await start(t)).ask(repeated), page(`{"inStock":null,"price":70}`));

  shop.faults.prices = hang; // nothing waits for it once the product is null
  assert.equal(await (await start(t, `extend type Product { inStock: Boolean! }`)).ask(repeated), page("null"));
});

test("an entity is still loaded when its first appearance is nulled from above", async (t) => {
  const { ask } = await start(t);
  shop.faults.social = (result) => JSON.parse(JSON.stringify(result).replace(`"On 1"`, "null")) as object;
  shop.faults.stock = (result) => sleep(150, result); // by which time the gateway has given up the first list of reviews
  assert.equal(
    await ask(repeated),
    `{"products":[{"reviews":null},{"reviews":[{"text":"On 2","product":{"inStock":true,"price":70}}]}]} products.0.reviews.0.text:BAD_UPSTREAM_DATA`,
  );
});

test("a cache keeps entities one by one, and stale values and fallbacks stand in for an outage", async (t) => {
  const { ask } = await start(t, `extend type Product { price: Int @cache(ttl: "1h") reviews: [Review!] @cache(staleIfError: "1h") @fallback(value: []) }`);
  await ask(`{ products(ids: [1, 2]) { price reviews { text } } }`);
  shop.faults.social = () => 500;
  assert.equal(
    await ask(`{ products(ids: [2, 3]) { price reviews { text } } }`),
    `{"products":[{"price":20,"reviews":[{"text":"On 2"}]},{"price":30,"reviews":[]}]} products.0.reviews:STALE products.1.reviews:FALLBACK`,
  );
  assert.deepEqual(asked("prices")[1]?.variables, { representations: [{ __typename: "Product", id: "3" }] });
});

test("a write expires entities and root fields by their tags", async (t) => {
  const { ask } = await start(t, `
    extend type Query { products: [Product!]! @cache(ttl: "1h", tags: "$args.ids | map(\\"product:\\" + .)") }
    extend type Product { price: Int @cache(ttl: "1h", tags: "\\"product:\\" + .id") }
    extend type Mutation { order: Order! @invalidate(tags: "\\"product:\\" + $args.id") }`);
  const readAfter = async (id: number) => {
    await ask(`mutation { order(id: ${id}) { number } }`);
    shop.calls = [];
    assert.equal(await ask(`{ a: products(ids: [1]) { price } b: products(ids: [2]) { price } }`), `{"a":[{"price":10}],"b":[{"price":20}]}`);
    return [asked("catalog").length, asked("prices").map((call) => call.variables.representations)];
  };
  await readAfter(9);
  assert.deepEqual(await readAfter(9), [0, []]);
  assert.deepEqual(await readAfter(2), [1, [[{ __typename: "Product", id: "2" }]]]);
});

test("a Query field is core until it has a fallback", async (t) => {
  const { ask } = await start(t, `extend type Query { featured: Product @fallback(value: {id: "0", name: "Gift card"}) }`);
  assert.equal(
    await ask(`{ products(ids: [1]) { id } featured { name } }`, { "mainstay-drill": "Query.featured=fail" }),
    `{"products":[{"id":"1"}],"featured":{"name":"Gift card"}} featured:FALLBACK`,
  );
});

test("a switch or a drill takes one field out of a fetch", async (t) => {
  const { ask, run } = await start(t);
  const query = `{ products(ids: [1]) { weight price rating } }`;
  assert.equal(await ask(query, { "mainstay-drill": "Product.weight" }), `{"products":[{"weight":null,"price":10,"rating":5}]} products.0.weight:UPSTREAM_ERROR`);
  run("switch", "off", "Product.price");
  assert.equal(await ask(query), `{"products":[{"weight":2,"price":null,"rating":5}]} products.0.price:SWITCHED_OFF`);
  run("switch", "on", "Product.price");
  run("switch", "off", "prices");
  assert.equal(await ask(query), `{"products":[{"weight":2,"price":null,"rating":5}]} products.0.price:SWITCHED_OFF`);
});

test("a @shareable field comes from another subgraph once its own is known to be down", async (t) => {
  const { ask } = await start(t);
  const query = `{ products(ids: [1]) { price rating } }`;
  await ask(query);
  shop.faults.prices = () => 500;
  let answer = "";
  for (let i = 0; i < 300 && !answer.includes(`"rating":5`); i++) answer = await ask(query);
  assert.match(answer, /^{"products":\[{"price":null,"rating":5}]} products.0.price:\w+$/);
});

for (const [name, spoil] of Object.entries({
  "too few entities": (entities: unknown[]) => entities.slice(1),
  "entities of another type": (entities: unknown[]) => entities.map(() => ({})),
  "entities that are no objects": (entities: unknown[]) => entities.map(() => 7),
  "values of the wrong type": (entities: unknown[]) => entities.map(() => ({ price: "ten" })),
})) {
  test(`${name} degrade those fields only`, async (t) => {
    const { ask } = await start(t);
    shop.faults.prices = ({ data }) => ({ data: { r0: spoil(data?.r0 as unknown[]) } });
    const rows = [1, 2].map((id) => `{"name":"Product ${id}","price":null}`);
    assert.equal(await ask(`{ products(ids: [1, 2]) { name price } }`), `{"products":[${rows.join()}]} products.0.price:BAD_UPSTREAM_DATA products.1.price:BAD_UPSTREAM_DATA`);
  });
}

test("what a caller may not see is refused, and not asked for", async (t) => {
  const { ask } = await start(t, `extend type Product { margin: Int @auth }`);
  const query = `{ featured { margin wishes } }`;
  assert.equal(await ask(query), `{"featured":{"margin":null,"wishes":null}} featured.margin:UNAUTHENTICATED featured.wishes:UNAUTHENTICATED`);
  assert.doesNotMatch(JSON.stringify(shop.calls), /margin|social/);
  assert.equal(await ask(query, bearer("sales")), `{"featured":{"margin":null,"wishes":1}} featured.margin:FORBIDDEN`);
  for (const scope of ["admin", "finance sales"]) assert.equal(await ask(query, bearer(scope)), `{"featured":{"margin":4,"wishes":1}}`);
  assert.match(await ask(`{ featured { cost } }`), /GRAPHQL_VALIDATION_FAILED/);
});

test("an overlay's own fields read any subgraph's, and lead back to them", async (t) => {
  const { ask } = await start(t, `
    extend type Product {
      profit: Int @value(jq: ".price - .cost")
      manual: String @http(service: "rest", get: "/manuals/{.name}", select: ".path")
      similar: Product @http(service: "rest", get: "/similar/{.id}")
    }`);
  assert.equal(
    await ask(`{ featured { profit manual similar { name shipping profit } } }`),
    `{"featured":{"profit":87,"manual":"/rest/manuals/Product%209","similar":{"name":"Product 8","shipping":8,"profit":77}}}`,
  );
  shop.faults.prices = () => 500;
  assert.equal(await ask(`{ featured { name profit } }`), `{"featured":{"name":"Product 9","profit":null}} featured.profit:UPSTREAM_ERROR`);
});

test("a keyed write is sent once, and its retries may select other fields", async (t) => {
  const { ask } = await start(t);
  const before = Number(/\d+/.exec(await ask(`mutation { order(id: 1) { number } }`))?.[0]);
  const key = { "idempotency-key": "0b0c5a1e-7f6d-4c1b-9a52-3e8f0d6b7c41" };
  const query = `mutation { order(id: 4) { lines(first: 2) item: product { price } } }`;
  for (let i = 0; i < 2; i++) assert.equal(await ask(query, key), `{"order":{"lines":[1,2],"item":{"price":40}}}`);
  assert.equal(await ask(`mutation { order(id: 4) { number product { name inStock } } }`, key), `{"order":{"number":${before + 1},"product":{"name":"Product 4","inStock":true}}}`);
  assert.equal(await ask(`mutation { order(id: 4) { lines(first: 1) } }`, key), `null order.lines:BAD_UPSTREAM_DATA`);
  assert.equal(asked("catalog").length, 2);
});

test("a deferred field does not hold up its parent, even in the parent's subgraph", async (t) => {
  const { post } = await start(t);
  const { promise: released, resolve: release } = withResolvers();
  shop.faults.catalog = async (result) => (JSON.stringify(result).includes("weight") ? released.then(() => result) : result);
  const parts = await meros<object>(await post(`{ featured { name ... @defer { weight } } }`, { accept: "multipart/mixed;deferSpec=20220824" }));
  assert.ok(!(parts instanceof Response));
  const bodies: string[] = [];
  for await (const part of parts) {
    bodies.push(JSON.stringify(part.body));
    release();
  }
  assert.deepEqual(bodies, [`{"data":{"featured":{"name":"Product 9"}},"hasNext":true}`, `{"incremental":[{"path":["featured"],"data":{"weight":2}}],"hasNext":false}`]);
});

function withResolvers(): { promise: Promise<void>; resolve: () => void } {
  let resolve = () => {};
  return { promise: new Promise<void>((done) => (resolve = done)), resolve: () => resolve() };
}

test("a new supergraph is served once it is saved, and explain says what each subgraph's outage costs", async (t) => {
  const { gateway, ask, run } = await start(t);
  writeFileSync(join(gateway.dir, "page.graphql"), `{ featured { name shipping } }`);
  assert.match(run("explain", "page.graphql"), /catalog +PAGE DOWN +featured is null\n +prices +page stays up +featured.shipping is null\n +stock +page stays up +featured.shipping is null/);
  writeFileSync(join(gateway.dir, "supergraph.graphql"), shop.supergraph.replace(/weight: Int/, "weight: Int @inaccessible"));
  while (!(await ask(`{ featured { weight } }`)).includes("GRAPHQL_VALIDATION_FAILED")) await sleep(50);
});
