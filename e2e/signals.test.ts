import assert from "node:assert/strict";
import { test } from "node:test";
import { startShop } from "./support/shop.ts";

const shop = await startShop();

test("SIGTERM lets a running request finish", async () => {
  const response = await fetch(shop.url, {
    method: "POST",
    headers: { "Content-Type": "application/json", Accept: "multipart/mixed" },
    body: JSON.stringify({ query: '{ product(id: "1") { name ... @defer { reviews { title } } } }' }),
  });
  const stopped = shop.stop();
  while (await fetch(`${shop.origin}/readyz`).then(({ ok }) => ok, () => false));
  shop.releaseReviews("1");
  assert.match(await response.text(), /Sturdy/);
  await stopped;
});
