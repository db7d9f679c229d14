// @graphql against graphql-js. The gateway has the service's own schema, so it
// must answer any operation as the service does.
import assert from "node:assert/strict";
import { json } from "node:stream/consumers";
import { after, before, test } from "node:test";
import { buildSchema, graphql, GraphQLError, type FormattedExecutionResult } from "graphql";
import { startGateway, startService, type Gateway, type Running } from "./support/gateway.ts";

const types = `
  interface Work { id: ID! title(upper: Boolean = false): String author: Author }
  type Book implements Work { id: ID! title(upper: Boolean = false): String author: Author pages: Int! size: Int }
  type Film implements Work { id: ID! title(upper: Boolean = false): String author: Author broken: String! size: String! }
  union Hit = Book | Film | Author
  enum Order { OLD NEW }
  input Page { first: Int = 2, order: Order }`;
const authorFields = "id: ID! name: String! flaky: String doomed: String! works(page: Page): [Work!] hits: [Hit]";

const service = buildSchema(`${types}
  type Author { ${authorFields} agentId: ID address: Address shelf: Shelf salary: Int }
  type Address { city: String }
  type Shelf { edges: [Edge!]! }
  type Edge { node: Book! }
  type Query {
    author(id: ID!): Author
    strict(id: ID!): Author!
    authors(ids: [ID!]!, order: Order = OLD): [Author]!
    hits: [Hit!]
  }
  type Mutation { rename(id: ID!, name: String!): Author! publish(id: Int!): Hit! }`);

const ours = `${types}
  type Author {
    ${authorFields}
    salary: Int @auth(scopes: ["payroll"])
    misspelt(argument: Int): String
    city: String @value(jq: ".address.city")
    books: [Book!] @value(jq: ".shelf.edges | map(.node)")
    card: Card @value(jq: ".")
    fans: Int @http(service: "rest", get: "/{.id}")
    agent: Agent @graphql(service: "s", field: "author", args: "{id: .agentId}")
    strictAgent: Agent @graphql(service: "s", field: "strict", args: "{id: .agentId}")
    batchedAgent: Agent @graphql(service: "s", field: "authors", args: "{ids: $keys}") @batch(key: ".agentId", match: ".id")
  }
  type Card { name: String! }
  "The service calls this type Author."
  type Agent { name: String! }
  type Query {
    author(id: ID!): Author @graphql(service: "s")
    authors(ids: [ID!]!, order: Order): [Author]! @graphql(service: "s")
    hits: [Hit!] @graphql(service: "s")
    newest(of: [ID!]!): [Author]! @graphql(service: "s", field: "authors", args: """{ids: $args.of, order: {"$enum": "NEW"}}""")
    sorted(by: Order): [Author]! @graphql(service: "s", field: "authors", args: "{ids: [1, 2], order: $args.by}")
  }
  type Mutation {
    rename(id: ID!, name: String!): Author! @graphql(service: "s")
    publish(id: Int!): Hit! @graphql(service: "s")
  }`;

function fail(code?: string): never {
  throw new GraphQLError("private detail", { extensions: { code } });
}

function work(id: number): object {
  return {
    __typename: id % 2 ? "Book" : "Film",
    id,
    pages: id * 100,
    size: id % 2 ? id : "long",
    title: ({ upper }: { upper: boolean }) => (upper ? `TITLE ${id}` : `title ${id}`),
    author: () => (id === 4 ? null : author(id)),
    broken: () => (id === 2 ? fail() : "fine"),
  };
}

function author(id: number): object {
  if (id === 404) fail("NOT_FOUND");
  return {
    __typename: "Author",
    id,
    name: `author ${id}`,
    agentId: [null, 7, 7, 404, 8][id],
    address: { city: `city ${id}` },
    shelf: () => ({ edges: [{ node: work(1) }] }),
    flaky: () => (id % 2 ? fail("FORBIDDEN") : "steady"),
    doomed: () => (id === 3 ? fail() : "spared"),
    works: ({ page }: { page?: { first: number; order?: string } }) =>
      (page?.order === "NEW" ? [4, 3, 2, 1] : [1, 2, 3, 4]).slice(0, page?.first ?? 3).map(work),
    hits: () => [work(id), null, author(id + 1)],
  };
}

let writes = 0;
const rootValue = {
  author: ({ id }: { id: string }) => author(+id),
  strict: ({ id }: { id: string }) => author(+id),
  authors: ({ ids, order }: { ids: string[]; order: string | null }) =>
    (order === "OLD" ? ids : [...ids].reverse()).map((id) => (id === "404" ? null : author(+id))),
  hits: () => [work(1), work(2), author(3)],
  rename: ({ id, name }: { id: string; name: string }) => (writes++, name ? { ...author(+id), name, flaky: "" } : fail("BAD_USER_INPUT")),
  publish: ({ id }: { id: number }) => (writes++, work(id)),
};

interface Operation {
  query: string;
  variables?: Record<string, unknown>;
}

let received: Operation[] = [];
let upstream: Running, gateway: Gateway;

const execute = ({ query, variables }: Operation) => graphql({ schema: service, rootValue, source: query, variableValues: variables });

before(async () => {
  upstream = await startService(async (request, response) => {
    if (request.method === "GET") return void response.end(`${request.url?.slice(1)}00`);
    const operation = (await json(request)) as Operation;
    received.push(operation);
    response.end(JSON.stringify(await execute(operation)));
  });
  const settings = "timeout: 20s, retries: 0, breaker: {minCalls: 100000}";
  gateway = await startGateway({
    "schema.graphqls": ours,
    "mainstay.yaml": `deadline: 15s\nauth: {issuer: test, audience: test, secret: ${"s".repeat(32)}}\nservices: {s: {url: "${upstream.origin}/graphql", ${settings}}, rest: {url: "${upstream.origin}", ${settings}}}`,
  });
});

after(async () => {
  await gateway?.stop();
  await upstream.stop();
});

async function ask(query: string, variables?: Operation["variables"], key?: string) {
  received = [];
  const headers = { "content-type": "application/json", ...(key && { "idempotency-key": key.padEnd(24, "-") }) };
  const response = await fetch(gateway.url, { method: "POST", headers, body: JSON.stringify({ query, variables }) });
  const result = (await response.json()) as FormattedExecutionResult;
  assert.doesNotMatch(JSON.stringify(result), /private detail/);
  return { data: result.data, errors: result.errors?.map((e) => `${e.path?.join(".")} ${e.extensions?.code}`) ?? [] };
}

/** Writes valid random selections. A response key always means the same field, so that selections merge. */
function generator(seed: number) {
  const below = (n: number) => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) % 65521 % n;
  const pick = <T>(all: readonly T[]) => all[below(all.length)] as T;
  const ofWork = ["id", "title", "loud: title(upper: true)", "asked: title(upper: $flag)", "author>Author", "by: author>Author", "...Book", "...Film"];
  const choices: Record<string, string[]> = {
    Author: ["id", "name", "label: id", "flaky", "doomed", "end: doomed", "works>Work", "some: works(page: $page)>Work", "new: works(page: {order: NEW})>Work", "hits>Hit", "...Author"],
    Work: [...ofWork, "__typename"],
    Book: [...ofWork.slice(0, -1), "pages", "n: size", "...Work"],
    Film: [...ofWork.slice(0, -2), "broken", "s: size", "...Work"],
    Hit: ["...Book", "...Film", "...Author", "...Work", "kind: __typename"],
  };
  const fragments: string[] = [];
  function select(type: string, depth: number): string {
    const fields = Array.from({ length: 1 + below(4) }, () => {
      const [field = "", of] = pick(choices[type] ?? []).split(">");
      const directive = pick(["", "", "", "", " @include(if: $flag)", " @skip(if: $flag)"]);
      if (!of && !field.startsWith("...")) return field + directive;
      if (depth === 0) return "__typename";
      const inner = select(of ?? field.slice(3), depth - 1);
      if (of) return field + directive + inner;
      if (below(2)) return `... on ${field.slice(3)}${directive}${inner}`;
      return `...F${fragments.push(`fragment F${fragments.length + 1} on ${field.slice(3)} ${inner}`)}${directive}`;
    });
    return `{${fields.join(" ")}}`;
  }
  const body = `{authors(ids: [1, 2, 3])${select("Author", 4)} hits${select("Hit", 3)}} ${fragments.join(" ")}`;
  const declared = ["$flag: Boolean!", "$page: Page"].filter((variable) => body.includes(variable.slice(0, 5)));
  return (declared.length ? `query(${declared.join(" ")})` : "") + body;
}

test("random operations get the service's own data, and its errors at their paths", async () => {
  let failures = 0;
  for (let seed = 1; seed <= 200; seed++) {
    const query = generator(seed);
    for (const variables of [{ flag: true, page: { first: 1 } }, { flag: false }]) {
      const [got, want] = [await ask(query, variables), await execute({ query, variables })];
      assert.ok(want.data, `${query}\n${want.errors}`);
      assert.equal(JSON.stringify(got.data), JSON.stringify(want.data), query);
      // When a non-null field fails, the spec lets errors among its lost siblings go unreported.
      const paths = want.errors?.map((e) => e.path?.join(".")) ?? [];
      for (const error of got.errors) assert.ok(paths.includes(error.split(" ")[0]), `${query}\n${error}`);
      assert.equal(got.errors.length > 0, paths.length > 0, query);
      failures += got.errors.length;
    }
  }
  assert.ok(failures > 100);
});

test("partial errors keep their codes, under the client's aliases", async () => {
  assert.deepEqual(await ask("{all: authors(ids: [1, 3]) {f: flaky end: doomed} author(id: 404) {id}}"), {
    data: { all: [{ f: null, end: "spared" }, null], author: null },
    errors: ["all.0.f FORBIDDEN", "all.1.end UPSTREAM_ERROR", "author NOT_FOUND"],
  });
});

test("arguments travel as variables, and only those in use are declared", async () => {
  await ask("query($on: Boolean!, $page: Page) {author(id: 1) {name works(page: $page) @include(if: $on) {id}}}", { on: false, page: { first: 1 } });
  assert.deepEqual(received, [{ query: "query($a0:ID!){r0:author(id:$a0){name}}", variables: { a0: "1" } }]);
  const [one, two] = [{ id: "1" }, { id: "2" }];
  assert.deepEqual(await ask("{newest(of: [1, 2]) {id} sorted {id} by: sorted(by: NEW) {id}}"), {
    data: { newest: [two, one], sorted: [one, two], by: [two, one] },
    errors: [],
  });
});

test("the gateway's own fields get what they read, whatever the client's aliases", async () => {
  assert.deepEqual(await ask("{author(id: 2) {id: name fans city card {...on Card {n: name}} books {title(upper: true)}}}"), {
    data: { author: { id: "author 2", fans: 200, city: "city 2", card: { n: "author 2" }, books: [{ title: "TITLE 1" }] } },
    errors: [],
  });
  assert.deepEqual((await ask("{hits {...on Author {fans}}}")).data, { hits: [{}, {}, { fans: 300 }] });
});

test("a field that the caller may not see is not asked for", async () => {
  assert.deepEqual((await ask("{author(id: 1) {name salary}}")).errors, ["author.salary UNAUTHENTICATED"]);
  assert.doesNotMatch(received[0]?.query ?? "salary", /salary/);
});

test("a document that the service refuses is an outage of that field", async () => {
  assert.deepEqual((await ask("{author(id: 1) {misspelt}}")).errors, ["author UPSTREAM_ERROR"]);
});

for (const [field, requests] of [["agent", 2], ["strictAgent", 3], ["batchedAgent", 2]] as const) {
  test(`${field}: parents share a request, a null key makes none, and one failure stays alone`, async () => {
    const got = await ask(`{authors(ids: [0, 1, 2, 3, 4]) {a: ${field} {...F}}} fragment F on Agent {name}`);
    const agents = [null, { name: "author 7" }, { name: "author 7" }, null, { name: "author 8" }];
    assert.deepEqual(got.data, { authors: agents.map((a) => ({ a })) });
    assert.deepEqual(got.errors, field === "batchedAgent" ? [] : ["authors.3.a NOT_FOUND"]);
    assert.equal(received.length, requests);
  });
}

test("a keyed mutation is replayed through another selection, and never with another's arguments", async () => {
  writes = 0;
  const rename = (selection: string) => ask(`mutation {rename(id: 2, name: "new") ${selection}}`, {}, "rename");
  const first = "{n: name works(page: {first: 1}) {id}}";
  for (let i = 0; i < 2; i++) assert.deepEqual(await rename(first), { data: { rename: { n: "new", works: [{ id: "1" }] } }, errors: [] });
  assert.deepEqual(await rename("{n: id name fans}"), { data: { rename: { n: "2", name: "new", fans: 200 } }, errors: [] });
  assert.deepEqual(await rename("{n: name works(page: {first: 2}) {id}}"), {
    data: { rename: { n: "new", works: null } },
    errors: ["rename.works BAD_UPSTREAM_DATA"],
  });
  await ask("mutation {publish(id: 1) {__typename}}", {}, "publish");
  assert.deepEqual(await ask("mutation {publish(id: 1) {...on Book {size}}}", {}, "publish"), { data: { publish: { size: 1 } }, errors: [] });
  assert.equal(writes, 2);
});

test("a mutation that the service refuses frees its key", async () => {
  assert.deepEqual((await ask(`mutation {rename(id: 2, name: "") {id}}`, {}, "refused")).errors, ["rename BAD_USER_INPUT"]);
  assert.deepEqual((await ask(`mutation {rename(id: 2, name: "x") {misspelt}}`)).errors, ["rename UPSTREAM_ERROR"]);
  assert.deepEqual((await ask(`mutation {rename(id: 2, name: "x") {name}}`, {}, "refused")).data, { rename: { name: "x" } });
});
