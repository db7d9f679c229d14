import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { meros } from "meros/browser";
import relay, { type ConcreteRequest, type FetchFunction, type GraphQLSingularResponse, type ReaderFragment } from "relay-runtime";
import { compileRelay } from "./support/relay.ts";
import { startShop } from "./support/shop.ts";

const { Environment, Network, Observable, RecordSource, Store, createOperationDescriptor, getSingularSelector } = relay;

const { dir } = await startShop();
const artifact = compileRelay(dir, "relay", true);
const pageQuery = artifact<ConcreteRequest>("pageQuery");
const pageReviews = artifact<ReaderFragment>("pageReviews");

const shop = await startShop("documents: {manifests: [persisted.json], only: true}", {
  "persisted.json": readFileSync(join(dir, "persisted.json"), "utf8"),
});

type Part = GraphQLSingularResponse & { incremental?: GraphQLSingularResponse[] };

/** The network layer of docs/clients.md. */
const fetchParts: FetchFunction = (request, variables) =>
  Observable.create((sink) => {
    (async () => {
      const response = await fetch(shop.url, {
        method: "POST",
        headers: { "Content-Type": "application/json", Accept: "multipart/mixed;deferSpec=20220824, application/json" },
        body: JSON.stringify({ documentId: request.id, query: request.text, variables }),
      });
      const parts = await meros<Part>(response);
      if (parts instanceof Response) return sink.next(await parts.json());
      for await (const part of parts) {
        if (!part.json) continue;
        if ("data" in part.body) sink.next(part.body);
        for (const patch of part.body.incremental ?? []) sink.next(patch);
      }
    })().then(() => sink.complete(), sink.error);
  });

test("Relay renders a degraded page from a trusted document, and then its deferred fragment", async () => {
  const environment = new Environment({ network: Network.create(fetchParts), store: new Store(new RecordSource()) });
  const operation = createOperationDescriptor(pageQuery, { id: "1" });
  const read = () => {
    const product = environment.lookup(operation.fragment).data.product as { name: string; delivery: string; seller: object };
    const fragment = environment.lookup(getSingularSelector(pageReviews, product)!);
    return { product, reviews: fragment.isMissingData ? "pending" : fragment.data.reviews };
  };

  const states: ReturnType<typeof read>[] = [];
  await new Promise<void>((complete, error) =>
    environment.execute({ operation }).subscribe({
      next() {
        states.push(read());
        shop.releaseReviews("1");
      },
      complete,
      error,
    }),
  );

  const [first] = states;
  assert.equal(first?.product.name, "Product 1");
  assert.equal(first.product.delivery, "in a week");
  assert.match(JSON.stringify(first.product.seller), /"code":"UPSTREAM_ERROR".*"ok":false/);
  assert.equal(first.reviews, "pending");
  assert.deepEqual(states.at(-1)?.reviews, [{ title: "Sturdy" }]);
});
