// auth.lookup against a real OpenID provider's token introspection (RFC 7662).
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import Provider from "oidc-provider";
import { type Gateway, startGateway, startService } from "./support/gateway.ts";

let isDown = false;
let introspections = 0;
const server = await startService((request, response) => {
  if (request.url === "/token/introspection") introspections++;
  if (isDown) request.socket.destroy();
  else void serveProvider(request, response);
});
const provider = new Provider(server.origin, {
  clients: [
    { client_id: "gateway", client_secret: "gateway-s3cret", grant_types: [], response_types: [] },
    { client_id: "app", client_secret: "app-s3cret", redirect_uris: ["https://app.example/"] },
  ],
  scopes: ["openid", "offline_access", "orders"],
  features: { introspection: { enabled: true, allowedPolicy: () => true }, revocation: { enabled: true }, devInteractions: { enabled: false } },
  ttl: { Grant: 3600, RefreshToken: 3600 },
});
const serveProvider = provider.callback();

/** Issues tokens as the provider does at the end of a sign-in. */
async function signIn(accountId: string, scope = "openid orders", expiresIn = 3600) {
  const grant = new provider.Grant({ accountId, clientId: "app" });
  grant.addOIDCScope(scope);
  const client = await provider.Client.find("app");
  assert.ok(client);
  const common = { accountId, client, scope, expiresIn, grantId: await grant.save(), gty: "authorization_code" };
  return { access: await new provider.AccessToken(common).save(), refresh: await new provider.RefreshToken(common).save() };
}

async function start(secret: string, ttl: string): Promise<Gateway> {
  const gateway = await startGateway({
    "schema.graphqls": `type Query { me: String! @value(jq: "$claims.sub") @auth(scopes: ["orders"]) }`,
    "mainstay.yaml": `
auth:
  cookie: access_token
  lookup:
    service: provider
    post: /token/introspection
    form: '{token: $args.token}'
    claims: 'select(.token_type == "Bearer")'
    ttl: ${ttl}
services:
  provider: {url: "${server.origin.replace("//", `//gateway:${secret}@`)}", breaker: {openFor: 100ms}}`,
  });
  after(() => gateway.stop());
  return gateway;
}
after(() => server.stop());
const [patient, eager] = [await start("gateway-s3cret", "1h"), await start("gateway-s3cret", "50ms")];

/** Returns the status, and the subject or the error's code. */
async function ask(gateway: Gateway, token: string, headers: Record<string, string> = { Authorization: `Bearer ${token}` }): Promise<string> {
  const response = await fetch(`${gateway.url}?query={me}`, { headers });
  const body = (await response.json()) as { data?: { me: string } | null; errors?: { extensions: { code: string } }[] };
  return `${response.status} ${body.data?.me ?? body.errors?.[0]?.extensions.code}`;
}

/** Asks until the answer is another than `before`, and returns that. */
async function next(gateway: Gateway, token: string, before: string): Promise<string> {
  for (const giveUp = Date.now() + 30_000; ; await sleep(20)) {
    const answer = await ask(gateway, token);
    if (answer !== before || Date.now() > giveUp) return answer;
  }
}

test("an opaque access token gives the subject and the scopes, for one introspection", async () => {
  const { access, refresh } = await signIn("ada");
  const before = introspections;
  assert.deepEqual(new Set(await Promise.all(Array.from({ length: 50 }, () => ask(patient, access)))), new Set(["200 ada"]));
  assert.equal(await ask(patient, "", { Cookie: `access_token=${access}` }), "200 ada");
  assert.equal(introspections - before, 1);

  assert.equal(await ask(patient, (await signIn("bob", "openid")).access), "200 FORBIDDEN");
  assert.equal(await ask(patient, refresh), "401 UNAUTHENTICATED");
  assert.equal(await ask(patient, `x&token=${access}`), "401 UNAUTHENTICATED");
  assert.equal(await ask(patient, "", {}), "200 UNAUTHENTICATED");
});

test("a token stops at its expiry, however long the ttl", async () => {
  const { access } = await signIn("ada", "openid orders", 3);
  assert.equal(await ask(patient, access), "200 ada");
  assert.equal(await next(patient, access, "200 ada"), "401 UNAUTHENTICATED");
});

test("a revoked token stops after the ttl", async () => {
  const { access } = await signIn("ada");
  assert.equal(await ask(eager, access), "200 ada");
  const body = new URLSearchParams({ token: access });
  assert.ok((await fetch(`${server.origin}/token/revocation`, { method: "POST", body, headers: { Authorization: `Basic ${btoa("app:app-s3cret")}` } })).ok);
  assert.equal(await next(eager, access, "200 ada"), "401 UNAUTHENTICATED");
});

test("while the provider is down, a kept answer serves and other tokens get 503", async () => {
  const { access } = await signIn("ada");
  assert.deepEqual([await ask(patient, access), await ask(eager, access)], ["200 ada", "200 ada"]);
  isDown = true;
  assert.equal(await next(eager, access, "200 ada"), "503 UNAVAILABLE");
  assert.equal(await ask(eager, "", { Cookie: `access_token=${access}` }), "503 UNAVAILABLE");
  assert.equal(await ask(patient, access), "200 ada");
  isDown = false;
  assert.equal(await next(eager, access, "503 UNAVAILABLE"), "200 ada");
  assert.ok(!eager.output().includes(access));
});

test("a wrong client secret signs nobody out, and the log says what to check", async () => {
  const misconfigured = await start("wrong-s3cret", "1h");
  assert.equal(await ask(misconfigured, (await signIn("ada")).access), "503 UNAVAILABLE");
  while (!misconfigured.output().includes("auth.lookup failed")) await sleep(10);
  assert.match(misconfigured.output(), /invalid_client.*gateway's own credentials/);
  assert.doesNotMatch(misconfigured.output(), /s3cret/);
});
