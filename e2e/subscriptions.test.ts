import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { test } from "node:test";
import * as sse from "graphql-sse";
import * as ws from "graphql-ws";
import WebSocket from "ws";
import { startShop, ticks, type Page, type Ticks } from "./support/shop.ts";

const secret = "0123456789abcdef0123456789abcdef";
const shop = await startShop(`auth: {secret: ${secret}, issuer: issuer, audience: shop}`);
const socketURL = shop.url.replace("http", "ws");

interface Result<Data> {
  data?: Data | null;
  errors?: readonly { message: string }[];
}

async function all<Data>(results: AsyncIterable<Result<Data>>): Promise<Result<Data>[]> {
  const collected = [];
  for await (const result of results) collected.push(result);
  return collected;
}

const clients: Record<string, { iterate<Data>(request: { query: string }): AsyncIterable<Result<Data>> }> = {
  "graphql-ws": ws.createClient({ url: socketURL, webSocketImpl: WebSocket, retryAttempts: 0 }),
  "graphql-sse": sse.createClient({ url: shop.url, retryAttempts: 0 }),
};

for (const [name, client] of Object.entries(clients)) {
  test(`${name} gets every event of three subscriptions at once`, async () => {
    for (const events of await Promise.all([1, 2, 3].map(() => all(client.iterate<Ticks>({ query: ticks.query }))))) {
      assert.deepEqual(events.map(({ data }) => ticks.describe(data)), ticks.expected);
    }
  });

  test(`${name} runs a query`, async () => {
    const results = await all(client.iterate<Page>({ query: '{ product(id: "1") { name } }' }));
    assert.deepEqual(results, [{ data: { product: { name: "Product 1" } } }]);
  });

  test(`${name} hears why an operation is invalid`, async () => {
    const outcome = await all(client.iterate({ query: "subscription { tocks }" })).catch((errors: unknown) => errors);
    assert.match(JSON.stringify(outcome), /Cannot query field .*tocks/);
  });
}

const endless = { query: "subscription { endless { n } }" };

test("graphql-ws may reuse an id once it is complete, and gets nothing after an error", async () => {
  const received: string[] = [];
  const client = ws.createClient({
    url: socketURL,
    webSocketImpl: WebSocket,
    lazy: false,
    retryAttempts: 0,
    generateID: () => "same",
    on: { message: ({ type }) => void received.push(type) },
  });
  const pause = () => new Promise(setImmediate); // the client drops an id's listener a few promises after the operation ends
  for (const _round of [1, 2, 3]) {
    for await (const _event of client.iterate(endless)) break;
    await pause();
    await assert.rejects(all(client.iterate({ query: "{ nope }" })));
    await pause();
    assert.deepEqual(await all(client.iterate({ query: "{ __typename }" })), [{ data: { __typename: "Query" } }]);
    await pause();
    assert.deepEqual(received.splice(0).slice(-4), ["next", "error", "next", "complete"]);
  }
  await client.dispose();
});

function token(seconds: number): string {
  const claims = { iss: "issuer", aud: "shop", exp: Math.ceil(Date.now() / 1000) + seconds };
  const text = [{ alg: "HS256" }, claims].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  return `${text}.${createHmac("sha256", secret).update(text).digest("base64url")}`;
}

test("graphql-ws subscribes again with a new token when the old one expires", async () => {
  const connectionParams = () => ({ authorization: `Bearer ${token(2)}` });
  const events = ws.createClient({ url: socketURL, webSocketImpl: WebSocket, connectionParams, retryWait: async () => {} }).iterate(endless);
  for (const _connection of [1, 2]) assert.deepEqual((await events.next()).value, { data: { endless: { n: 1 } } });
  await events.return?.();
});

// This one stops the gateway, so it comes last.
test("both clients try to connect again when the gateway stops", async () => {
  const retried = new Set<string>();
  const streams = [
    ws.createClient({ url: socketURL, webSocketImpl: WebSocket, retryAttempts: 1, retryWait: async () => void retried.add("ws") }).iterate(endless),
    sse.createClient({ url: shop.url, retryAttempts: 1, retry: async () => void retried.add("sse") }).iterate(endless),
  ];
  await Promise.all(streams.map((events) => events.next()));
  await Promise.all([shop.stop(), ...streams.map((events) => assert.rejects(events.next()))]);
  assert.deepEqual([...retried].sort(), ["sse", "ws"]);
});
