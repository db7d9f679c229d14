// A service's oauth2 against oidc-provider. The service believes only what the provider says of a token.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { FormattedExecutionResult } from "graphql";
import Provider, { type ClientMetadata } from "oidc-provider";
import { startGateway, startService, type Gateway, type Running } from "./support/gateway.ts";

const secret = "open sesame+/=";
/** The lifetime of each client's tokens, in seconds. */
const lifetimes = { brief: 3, lasting: 3600, fading: 6, rotated: 3600, narrow: 3600 };
type Client = keyof typeof lifetimes;

const issued: { client: Client; value: string }[] = [];
const refusals: Partial<Record<Client, number>> = {};
const writes: string[] = [];
let downFor: Client | undefined;
let provider: Provider, issuer: Running, service: Running, gateway: Gateway;
const tokensOf = (client: Client) => issued.filter((token) => token.client === client).map((token) => token.value);

before(async () => {
  issuer = await startService((request, response) => {
    if (request.url === `/token?for=${downFor}`) response.writeHead(503).end();
    else void provider.callback()(request, response);
  });
  const client = (id: string): ClientMetadata => ({
    client_id: id,
    client_secret: secret,
    token_endpoint_auth_method: id === "brief" ? "client_secret_post" : "client_secret_basic",
    grant_types: ["client_credentials"],
    response_types: [],
    scope: "read",
  });
  provider = new Provider(issuer.origin, {
    clients: Object.keys(lifetimes).map(client),
    scopes: ["read", "admin"],
    features: { clientCredentials: { enabled: true }, revocation: { enabled: true }, devInteractions: { enabled: false } },
    ttl: { ClientCredentials: (_context, _token, { clientId }) => lifetimes[clientId as Client] },
    clockTolerance: 0,
  });
  provider.on("client_credentials.saved", (token) => issued.push({ client: token.clientId as Client, value: token.jti }));

  service = await startService(async (request, response) => {
    const { authorization = "" } = request.headers;
    const name = request.url!.slice(1) as Client;
    const token = await provider.ClientCredentials.find(authorization.replace("Bearer ", ""));
    if (token?.clientId !== name || token.scope !== "read") {
      refusals[name] = (refusals[name] ?? 0) + 1;
      return void response.writeHead(401).end(`${authorization} is no good`);
    }
    if (request.method === "POST") writes.push(String(request.headers["x-mark"]));
    response.end("1");
  });

  const settings = (name: string) => `
  ${name}:
    url: ${service.origin}
    retries: 0
    breaker: {minCalls: 100000}
    oauth2:
      tokenUrl: ${issuer.origin}/token?for=${name}
      clientId: ${name}
      clientSecret: ${name === "rotated" ? "${file:secret}" : secret}
      scopes: [${name === "narrow" ? "admin" : "read"}]`;
  const names = Object.keys(lifetimes);
  const post = (name: string) => `@http(service: "${name}", post: "/${name}", headers: """{"x-mark": $args.mark}""")`;
  gateway = await startGateway({
    secret: "not the sesame\n",
    "mainstay.yaml": `services:${names.map(settings).join("")}`,
    "schema.graphqls": `
      type Query {
        ${names.map((name) => `${name}: Int! @http(service: "${name}", get: "/${name}")`).join("\n")}
        cached: Int! @http(service: "lasting", get: "/lasting") @cache(ttl: "1h", tags: "0") # without a tag, a write would expire it
        job(id: ID!): Job @core @result(of: "queued")
      }
      type Mutation {
        ${names.map((name) => `${name}(mark: String!): Int ${post(name)}`).join("\n")}
        queued(mark: String!): Job! ${post("fading")} @async(queue: true, wait: "0s")
      }
      type Job { id: ID!, status: Status!, result: Int }
      enum Status { QUEUED RUNNING DONE FAILED UNKNOWN }`,
  });
});

after(async () => {
  await gateway?.stop();
  await Promise.all([issuer.stop(), service.stop()]);
});

async function ask<Data>(query: string, headers: Record<string, string> = {}) {
  const response = await fetch(gateway.url, { method: "POST", headers: { "content-type": "application/json", ...headers }, body: JSON.stringify({ query }) });
  return (await response.json()) as FormattedExecutionResult<Data>;
}

async function until(holds: () => boolean | Promise<boolean>) {
  while (!(await holds())) await sleep(50);
}

/** Keeps eight callers reading and writing while `meanwhile` runs. No call may fail, and no write be lost or repeated. */
async function underLoad(client: Client, meanwhile: () => Promise<unknown>) {
  let running = true;
  const marks: string[] = [];
  writes.length = 0;
  const caller = async (_: unknown, index: number) => {
    while (running) {
      const mark = randomUUID();
      if (index % 2) marks.push(mark);
      assert.deepEqual(await ask(index % 2 ? `mutation { ${client}(mark: "${mark}") }` : `{ ${client} }`), { data: { [client]: 1 } });
    }
  };
  await Promise.all([...Array.from({ length: 8 }, caller), meanwhile().finally(() => (running = false))]);
  assert.deepEqual(writes.toSorted(), marks.toSorted());
}

async function revoke(client: Client) {
  const body = new URLSearchParams({ token: tokensOf(client).at(-1)! });
  const authorization = `Basic ${btoa(`${client}:${encodeURIComponent(secret)}`)}`;
  assert.ok((await fetch(`${issuer.origin}/token/revocation`, { method: "POST", headers: { authorization }, body })).ok);
}

test("tokens are renewed before they expire", async () => {
  const before = tokensOf("brief").length;
  await underLoad("brief", () => until(() => tokensOf("brief").length >= before + 3));
});

test("a revoked token costs one fetch, and neither a cached answer nor a keyed write", async () => {
  const keyed = () => ask(`mutation { lasting(mark: "keyed") }`, { "idempotency-key": "0123456789abcdef0123456789" });
  await Promise.all([ask("{ cached }"), keyed()]);
  await underLoad("lasting", async () => {
    for (const count of [2, 3]) {
      await revoke("lasting");
      await until(() => tokensOf("lasting").length >= count);
      await sleep(200);
    }
  });
  assert.equal(tokensOf("lasting").length, 3);

  await revoke("lasting");
  const before = refusals.lasting;
  assert.deepEqual([(await ask("{ cached }")).data, (await keyed()).data], [{ cached: 1 }, { lasting: 1 }]);
  assert.equal(refusals.lasting, before, "neither reached the service");
});

test("a valid token outlasts an outage; without one a write fails unsent, and a queued one waits", async () => {
  const before = tokensOf("fading").length;
  await until(() => tokensOf("fading").length > before);
  downFor = "fading";
  await underLoad("fading", () => until(() => /service=fading.*answered 503.*hasValidToken=true/.test(gateway.output())));

  await until(async () => (await ask("{ fading }")).errors?.[0]?.extensions?.code === "UNAVAILABLE");
  writes.length = 0;
  const { code, outcome } = (await ask(`mutation { fading(mark: "lost") }`)).errors![0]!.extensions!;
  assert.deepEqual([code, outcome], ["UNAVAILABLE", "FAILED"]);
  const { data } = await ask<{ queued: { id: string } }>(`mutation { queued(mark: "kept") { id } }`);

  downFor = undefined;
  await until(async () => (await ask<{ job: { status: string } }>(`{ job(id: "${data!.queued.id}") { status } }`)).data?.job.status === "DONE");
  assert.deepEqual(writes, ["kept"]);
});

test("the log names a wrong secret and a wrong scope, and a secret's file may be put right while running", async () => {
  assert.match(gateway.output(), /service=rotated.*invalid_client.*check oauth2.clientId and oauth2.clientSecret/);
  assert.match(gateway.output(), /service=narrow.*invalid_scope.*check oauth2.scopes/);
  assert.equal((await ask("{ rotated }")).errors?.[0]?.extensions?.code, "UNAVAILABLE");

  writeFileSync(join(gateway.dir, "secret.new"), `${secret}\r\n`);
  renameSync(join(gateway.dir, "secret.new"), join(gateway.dir, "secret"));
  await until(async () => !(await ask("{ rotated }")).errors);
  for (const hidden of ["sesame", ...issued.map((token) => token.value)]) assert.ok(!gateway.output().includes(hidden), hidden);
});
