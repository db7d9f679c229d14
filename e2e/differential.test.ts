// Seeded random operations, with failing services and missing values, judged by graphql-js.
// DIFFERENTIAL_SEED and DIFFERENTIAL_RUNS choose another or a longer run.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { buildClientSchema, executeSync, getIntrospectionQuery, lexicographicSortSchema, parse, printType, type IntrospectionQuery } from "graphql";
import { meros } from "meros/browser";
import { merge, type Payload } from "./differential/merge.ts";
import { Generator, type Operation } from "./differential/operations.ts";
import { reference, reply, rows, sdl, type Weather } from "./differential/world.ts";
import { startGateway, startService } from "./support/gateway.ts";

const seed = process.env.DIFFERENTIAL_SEED ?? "1";
const runs = Number(process.env.DIFFERENTIAL_RUNS ?? 3000);
const schema = reference();

let writes: string[] = [];
const service = await startService((request, response) => {
  const { pathname, searchParams } = new URL(request.url ?? "", "http://service");
  const [, route = "", id = ""] = pathname.split("/");
  if (request.method === "POST") writes.push(pathname);
  let body = reply(route, id);
  if (route === "rows") body = searchParams.get("down") === "true" ? undefined : rows(searchParams.getAll("id")).reverse();
  response.writeHead(body === undefined ? 500 : 200, { "content-type": "application/json" }).end(JSON.stringify(body));
});
const gateway = await startGateway({
  "schema.graphqls": sdl,
  // Nothing here may depend on time or on earlier failures.
  "mainstay.yaml": `
deadline: 1m
coreDeadline: 1m
log: {level: error}
services:
  world: {url: "${service.origin}", timeout: 1m, retries: 0, breaker: {minCalls: 1000000}}`,
});
after(async () => {
  await gateway.stop();
  await service.stop();
});

async function ask(operation: Operation, accept = "application/json"): Promise<Payload[]> {
  const headers = { accept, "content-type": "application/json" };
  const parts = await meros<Payload>(await fetch(gateway.url, { method: "POST", headers, body: JSON.stringify(operation) }));
  if (parts instanceof Response) return [(await parts.json()) as Payload];
  const payloads: Payload[] = [];
  for await (const part of parts) payloads.push(part.body as Payload);
  return payloads;
}

function expected({ query, variables }: Operation) {
  const context = { writes: [] as string[] };
  const result = executeSync({ schema, document: parse(query), variableValues: variables, contextValue: context, rootValue: {} });
  return { data: JSON.stringify(result.data), errors: (result.errors ?? []).map((error) => error.path?.join(".") ?? ""), ...context };
}

/** Checks each of some operations, and names the one that fails. */
async function each(count: number, weather: Weather, incremental: boolean, check: (operation: Operation) => Promise<void>): Promise<void> {
  for (let i = 0; i < count; i++) {
    const operation = new Generator(schema, `${seed}/${weather}/${incremental}/${i}`, weather, incremental).operation();
    writes = [];
    await check(operation).catch((cause: unknown) => {
      throw new Error(`operation ${i}: ${operation.query}\n${JSON.stringify(operation.variables)}`, { cause });
    });
  }
}

test("data is that of graphql-js, key order included, and the same writes are made", async () => {
  let degraded = 0;
  await each(runs, "storm", false, async (operation) => {
    const want = expected(operation);
    const got = merge(await ask(operation));
    assert.equal(JSON.stringify(got.data), want.data);
    assert.equal(got.errors.length > 0, want.errors.length > 0);
    assert.deepEqual(writes, want.writes);
    if (got.errors.length > 0 && got.data) degraded++;
  });
  assert.ok(degraded > runs / 5 && degraded < runs * 0.8, `${degraded} of ${runs} answers were partial`);
});

const formats = ["multipart/mixed;deferSpec=20220824", "multipart/mixed;incrementalSpec=v0.2"];

for (const format of formats) {
  test(`@defer and @stream, once merged, change neither data nor errors (${format})`, async () => {
    let incremental = 0;
    await each(runs / 5, "drizzle", true, async (operation) => {
      const want = expected(operation); // graphql-js 16 ignores both directives
      const payloads = await ask(operation, `${format}, application/json`);
      const got = merge(payloads);
      assert.deepEqual(got.data, JSON.parse(want.data));
      assert.deepEqual(got.errors.sort(), want.errors.sort());
      if (payloads.length > 1) incremental++;
    });
    assert.ok(incremental > runs / 15, `only ${incremental} answers came in parts`);
  });

  test(`a failure in a later part never takes back what was sent (${format})`, async () => {
    await each(runs / 5, "storm", true, async (operation) => {
      const want = expected(operation);
      const got = merge(await ask(operation, `${format}, application/json`));
      assert.equal(got.errors.length > 0, want.errors.length > 0);
      if (want.errors.length === 0) assert.deepEqual(got.data, JSON.parse(want.data));
    });
  });
}

test("introspection describes the types that graphql-js reads from the same schema", async () => {
  const query = getIntrospectionQuery({ specifiedByUrl: true, directiveIsRepeatable: true, inputValueDeprecation: true, oneOf: true });
  const [answer] = await ask({ query, variables: {} });
  const [got, want] = [buildClientSchema(answer?.data as unknown as IntrospectionQuery), schema].map((s) =>
    Object.values(lexicographicSortSchema(s).getTypeMap()).filter((type) => !type.name.startsWith("__")).map(printType),
  );
  assert.deepEqual(got, want);
});
