// Random schemas are cut into real Apollo subgraphs and composed. The gateway must then
// answer random operations as graphql-js does on the uncut schema. SCHEMAS=100 runs more.
import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { execute, graphql, parse, specifiedRules, validate, type GraphQLSchema } from "graphql";
import { meros } from "meros/browser";
import { merge, type Payload } from "./differential/merge.ts";
import { Generator, type Operation } from "./differential/operations.ts";
import { randomModel, solo } from "./federation/model.ts";
import { compose, uncut, type World } from "./federation/subgraphs.ts";
import { startGateway, startService } from "./support/gateway.ts";

const schemas = Number(process.env.SCHEMAS ?? 6);
const firstSeed = Number(process.env.SEED ?? 0);
const operationsEach = 40;
const rules = specifiedRules.filter((rule) => rule.name !== "KnownDirectivesRule"); // graphql-js 16 has no @defer

/** Yields valid operations. Types give one name to different fields, so not all random ones are. */
function* operations(schema: GraphQLSchema, seed: string, incremental: boolean): Iterable<Operation> {
  for (let i = 0, found = 0; found < operationsEach; i++) {
    const operation = new Generator(schema, `${seed} ${i}`, "storm", incremental, 4).operation();
    if (validate(schema, parse(operation.query), rules).length > 0) continue;
    found++;
    yield operation;
  }
}

for (let seed = firstSeed; seed < firstSeed + schemas; seed++) {
  test(`supergraph ${seed} gives the answers of its uncut schema`, async (t) => {
    const model = randomModel(`model ${seed}`);
    const world: World = { writes: [], soloIsDown: false };
    const whole = uncut(model, world);
    let calls: string[] = [];
    const service = await startService(async (request, response) => {
      const name = request.url?.slice(1) ?? "";
      const body = await text(request);
      calls.push(`${name} ${body}`);
      if (name === solo && world.soloIsDown) return void response.writeHead(500).end();
      const { query, variables } = JSON.parse(body) as Operation;
      const result = await graphql({ schema: subgraphs.get(name) as GraphQLSchema, source: query, variableValues: variables });
      response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(result));
    });
    t.after(() => service.stop());
    const { subgraphs, supergraph } = compose(model, service.origin, world);
    // Nothing here may depend on time or on earlier failures.
    const services = [...subgraphs.keys()].map((name) => `  ${name}: {timeout: 1m, retries: 0, breaker: {minCalls: 1000000}}`);
    const gateway = await startGateway({
      "supergraph.graphql": supergraph,
      "mainstay.yaml": `supergraph: supergraph.graphql\ndeadline: 1m\ncoreDeadline: 1m\nlog: {level: error}\nservices:\n${services.join("\n")}`,
    });
    t.after(() => gateway.stop());

    let answered = 0;
    for (const stage of ["healthy", "deferred", "outage"]) {
      world.soloIsDown = stage === "outage";
      for (const operation of operations(whole, `${seed} ${stage}`, stage === "deferred")) {
        world.writes = [];
        const want = await execute({ schema: whole, document: parse(operation.query), variableValues: operation.variables });
        const wantWrites = world.writes;
        [world.writes, calls] = [[], []];

        const accept = stage === "deferred" ? "multipart/mixed;deferSpec=20220824, application/json" : "application/json";
        const headers = { accept, "content-type": "application/json" };
        const parts = await meros<Payload>(await fetch(gateway.url, { method: "POST", headers, body: JSON.stringify(operation) }));
        const payloads: Payload[] = [];
        if (parts instanceof Response) payloads.push((await parts.json()) as Payload);
        else for await (const part of parts) payloads.push(part.body as Payload);
        const got = merge(payloads);

        try {
          assert.equal(got.errors.length > 0, want.errors !== undefined);
          if (stage !== "deferred") {
            assert.equal(JSON.stringify(got.data), JSON.stringify(want.data));
            assert.deepEqual(world.writes, wantWrites);
          } else if (!want.errors) {
            assert.deepEqual(got.data, JSON.parse(JSON.stringify(want.data))); // a failure in a later part takes less with it
          }
        } catch (cause) {
          throw new Error([stage, operation.query, JSON.stringify(operation.variables), JSON.stringify(payloads[0]?.errors?.[0]), ...calls].join("\n"), { cause });
        }
        if (got.data && calls.length > 2) answered++;
      }
    }
    assert.ok(answered > operationsEach, `only ${answered} operations had data from several calls`);
  });
}
