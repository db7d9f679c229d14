import assert from "node:assert/strict";
import { test } from "node:test";
import * as sse from "graphql-sse";
import * as ws from "graphql-ws";
import WebSocket from "ws";
import { startShop, ticks, type Page, type Ticks } from "./support/shop.ts";

const shop = await startShop();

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
  "graphql-ws": ws.createClient({ url: shop.url.replace("http", "ws"), webSocketImpl: WebSocket, retryAttempts: 0 }),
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
