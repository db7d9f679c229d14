import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, fetchExchange, type OperationResult, type OperationResultSource } from "@urql/core";
import { startShop, ticks, type Page, type Ticks } from "./support/shop.ts";

const shop = await startShop();
const client = new Client({ url: shop.url, exchanges: [fetchExchange], fetchSubscriptions: true });

/** Collects results until the last. */
function all<Data>(source: OperationResultSource<OperationResult<Data>>, each = () => {}): Promise<OperationResult<Data>[]> {
  const results: OperationResult<Data>[] = [];
  return new Promise((resolve) =>
    source.subscribe((result) => {
      results.push(result);
      each();
      if (!result.hasNext) resolve(results);
    }),
  );
}

test("urql renders a degraded page", async () => {
  const { data, error, extensions } = await client.query<Page>('{ product(id: "1") { name seller { name } delivery } }', {});
  assert.deepEqual(data, { product: { name: "Product 1", seller: null, delivery: "in a week" } });
  assert.deepEqual(error?.graphQLErrors.map(({ path }) => path), [["product", "seller"]]);
  assert.deepEqual(extensions?.degraded, [{ path: ["product", "delivery"], code: "UPSTREAM_ERROR", served: "FALLBACK" }]);
});

test("urql paints before the deferred data, and then whole", async () => {
  const query = '{ product(id: "2") { name tags @stream(initialCount: 1) ... @defer { reviews { title } } ... @defer { seller { name } } } }';
  const results = await all(client.query<Page>(query, {}), () => shop.releaseReviews("2"));
  assert.equal(results[0]?.data?.product.name, "Product 2");
  assert.equal(results[0].data.product.reviews, undefined);
  assert.deepEqual(results.at(-1)?.data, {
    product: { name: "Product 2", tags: ["new", "green", "small"], reviews: [{ title: "Sturdy" }], seller: null },
  });
  assert.deepEqual(results.at(-1)?.error?.graphQLErrors.map(({ path }) => path), [["product", "seller"]]);
});

test("urql's subscription over fetch gets every event", async () => {
  const results = await all(client.subscription<Ticks>(ticks.query, {}));
  // urql repeats the last result when the stream ends.
  assert.deepEqual(results.filter(({ hasNext }) => hasNext).map(({ data }) => ticks.describe(data)), ticks.expected);
});
