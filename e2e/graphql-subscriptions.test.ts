// @graphql subscriptions against graphql-ws's and graphql-sse's own servers.
import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { json } from "node:stream/consumers";
import { after, before, test } from "node:test";
import { buildSubgraphSchema } from "@apollo/subgraph";
import { composeServices } from "@theguild/federation-composition";
import { GraphQLError, graphql, parse, type FormattedExecutionResult } from "graphql";
import { createClient } from "graphql-sse";
import { createHandler } from "graphql-sse/lib/use/http";
import { useServer } from "graphql-ws/use/ws";
import { WebSocketServer } from "ws";
import { startGateway, type Gateway } from "./support/gateway.ts";

const link = `extend schema @link(url: "https://specs.apollo.dev/federation/v2.3", import: ["@key"])`;
const ticksSDL = `${link}
  type Query { ok: Boolean }
  type Subscription { ticks(count: Int!, then: String): Tick }
  type Tick @key(fields: "n") { n: Int! label(prefix: String = "#"): String odd: String caller: String }`;
const squaresSDL = `${link} type Tick @key(fields: "n") { n: Int! square: Int }`;

type Context = { caller?: unknown; socket: Socket };
const service = new EventEmitter();
const schema = buildSubgraphSchema({
  typeDefs: parse(ticksSDL),
  resolvers: {
    Subscription: {
      ticks: {
        async *subscribe(_: unknown, { count, then }: { count: number; then?: string }, context: unknown) {
          const { caller, socket } = context as Context;
          for (let n = 1; n <= count; n++) yield { ticks: { n, caller } };
          if (then === "flood") yield { ticks: { n: 0, caller: "x".repeat(20_000) } };
          if (then === "drop") await once(service, "drop").then(() => new Promise(() => socket.destroy()));
          if (then === "wait") await new Promise((closed) => socket.on("close", closed)).then(() => service.emit("hung up"));
        },
      },
    },
    Tick: {
      label: ({ n }: { n: number }, { prefix }: { prefix: string }) => prefix + n,
      odd: ({ n }: { n: number }) => (n % 2 ? "yes" : new GraphQLError("private detail", { extensions: { code: "FORBIDDEN" } })),
    },
  },
});
const squares = buildSubgraphSchema({ typeDefs: parse(squaresSDL), resolvers: { Tick: { square: ({ n }: { n: number }) => n * n } } });

let declinedUpgrades = 0;
const sse = createHandler<Context>({
  schema,
  authenticate: ({ headers }) => (headers.get("authorization") === "bad" ? [null, { status: 403, statusText: "Forbidden" }] : null),
  context: ({ raw }) => ({ caller: raw.headers.authorization, socket: raw.socket }),
});
const servers = {
  ws: createServer((_, response) => response.writeHead(404).end()),
  sse: createServer((request, response) => {
    if (request.headers.upgrade) declinedUpgrades++;
    if (request.url !== "/stream") response.writeHead(404).end();
    else sse(request, response).catch(() => response.destroy()); // the gateway hangs up on an event that is too large
  }),
  // This one runs whatever is posted as a query.
  squares: createServer(async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(400).end();
    const { query, variables } = (await json(request)) as { query: string; variables: Record<string, unknown> };
    response.end(JSON.stringify(await graphql({ schema: query.startsWith("query") ? squares : schema, source: query, variableValues: variables })));
  }),
};
useServer(
  {
    schema,
    onConnect: ({ connectionParams }) => connectionParams?.authorization !== "bad",
    context: ({ connectionParams, extra }): Context => ({ caller: connectionParams?.authorization, socket: extra.request.socket }),
  },
  new WebSocketServer({ server: servers.ws }),
);

const url = (server: Server) => `http://127.0.0.1:${(server.address() as AddressInfo).port}/graphql`;
let gateway: Gateway;

before(async () => {
  for (const server of Object.values(servers)) await once(server.listen(0, "127.0.0.1"), "listening");
  const field = (name: string) => `${name}(count: Int!, then: String): Tick @graphql(service: "${name}", field: "ticks")`;
  gateway = await startGateway({
    "schema.graphqls": `
      type Query { ok: Boolean! @value(jq: "true") }
      type Subscription { ${Object.keys(servers).map(field).join(" ")} }
      type Tick { n: Int! label(prefix: String): String odd: String caller: String double: Int @value(jq: ".n * 2") misspelt: Int }`,
    "mainstay.yaml": `limits: {reply: 10000}\nservices:
      ws: {url: "${url(servers.ws)}", forward: [authorization]}
      sse: {url: "${url(servers.sse)}", forward: [authorization], subscriptions: /stream}
      squares: {url: "${url(servers.squares)}"}`,
  });
});

after(async () => {
  await gateway?.stop();
  for (const server of Object.values(servers)) server.close().closeAllConnections();
});

const subscribe = (query: string, authorization = "Bearer ann", at = gateway) =>
  createClient({ url: at.url, headers: { authorization }, retryAttempts: 0 }).iterate({ query }) as AsyncIterableIterator<FormattedExecutionResult>;

/** Returns each event as its data, then the path and code of each error. */
async function collect(events: AsyncIterable<FormattedExecutionResult>, onEvent?: () => void): Promise<string[]> {
  const all: string[] = [];
  for await (const { data, errors = [] } of events) {
    assert.doesNotMatch(JSON.stringify(errors), /private detail/);
    all.push([JSON.stringify(data?.t ?? null), ...errors.map((error) => `${error.path?.join(".")} ${error.extensions?.code}`)].join(" "));
    onEvent?.();
  }
  return all;
}

for (const protocol of ["ws", "sse"]) {
  test(`${protocol}: events come in order, each with its own errors`, async () => {
    assert.deepEqual(await collect(subscribe(`subscription { t: ${protocol}(count: 3) { double a: label(prefix: "a") odd caller } }`)), [
      `{"double":2,"a":"a1","odd":"yes","caller":"Bearer ann"}`,
      `{"double":4,"a":"a2","odd":null,"caller":"Bearer ann"} t.odd FORBIDDEN`,
      `{"double":6,"a":"a3","odd":"yes","caller":"Bearer ann"}`,
    ]);
  });

  test(`${protocol}: a refusal, a broken stream and an event past limits.reply end in errors`, async () => {
    const ticks = (args: string, field = "n") => `subscription { t: ${protocol}(${args}) { ${field} } }`;
    assert.deepEqual(await collect(subscribe(ticks("count: 1"), "bad")), ["null t FORBIDDEN"]);
    assert.deepEqual(await collect(subscribe(ticks("count: 1", "misspelt"))), ["null t UPSTREAM_ERROR"]);
    assert.deepEqual(await collect(subscribe(ticks(`count: 0, then: "flood"`, "caller"))), ["null t BAD_UPSTREAM_DATA"]);
    assert.deepEqual(await collect(subscribe(ticks(`count: 1, then: "drop"`)), () => service.emit("drop")), [`{"n":1}`, "null t UNAVAILABLE"]);
  });

  test(`${protocol}: the service's connection closes when the client leaves`, async () => {
    const hungUp = once(service, "hung up");
    for await (const _ of subscribe(`subscription { t: ${protocol}(count: 1, then: "wait") { n } }`)) break;
    await hungUp;
  });
}

test("the protocol that worked is remembered, and a service with neither is named in the log", async () => {
  assert.equal(declinedUpgrades, 1);
  assert.deepEqual(await collect(subscribe("subscription { t: squares(count: 1) { n } }")), ["null t UPSTREAM_ERROR"]);
  assert.match(gateway.output(), /takes no subscriptions over graphql-transport-ws or SSE/);
});

test("a supergraph's subscription joins each event to another subgraph", async () => {
  const { supergraphSdl, errors } = composeServices([
    { name: "ticks", url: url(servers.ws), typeDefs: parse(ticksSDL) },
    { name: "squares", url: url(servers.squares), typeDefs: parse(squaresSDL) },
  ]);
  assert.ifError(errors?.[0]);
  const router = await startGateway({ "supergraph.graphql": supergraphSdl!, "mainstay.yaml": "supergraph: supergraph.graphql" });
  try {
    assert.deepEqual(await collect(subscribe("subscription { t: ticks(count: 2) { label square } }", "", router)), [
      `{"label":"#1","square":1}`,
      `{"label":"#2","square":4}`,
    ]);
  } finally {
    await router.stop();
  }
});
