import assert from "node:assert/strict";
import { test } from "node:test";
import { auditServer } from "graphql-http";
import { startShop } from "./support/shop.ts";

const shop = await startShop();

test("all of graphql-http's audits pass", async () => {
  const results = await auditServer({ url: shop.url });
  const failures = results.flatMap((result) => (result.status === "ok" ? [] : [`${result.name}: ${result.reason}`]));
  assert.deepEqual(failures, []);
  assert.equal(results.length, 61);
});
