import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { meros } from "meros/browser";
import relay, { type ConcreteRequest, type FetchFunction, type GraphQLSingularResponse, type ReaderFragment } from "relay-runtime";
import { binary, root } from "./support/gateway.ts";
import { startShop } from "./support/shop.ts";

const { Environment, Network, Observable, RecordSource, Store, createOperationDescriptor, getSingularSelector } = relay;

// Compile the page as a project would: against the printed schema, with persisted documents.
const { dir } = await startShop();
writeFileSync(join(dir, "printed.graphql"), execFileSync(binary(), ["schema"], { cwd: dir }));
cpSync(join(root, "e2e", "relay"), join(dir, "src"), { recursive: true });
writeFileSync(join(dir, "persisted.json"), "{}");
writeFileSync(
  join(dir, "relay.config.json"),
  JSON.stringify({
    src: "src",
    schema: "printed.graphql",
    language: "javascript",
    eagerEsModules: false,
    persistConfig: { file: "persisted.json", algorithm: "MD5" },
  }),
);
execFileSync(join(root, "e2e", "node_modules", ".bin", "relay-compiler"), ["--noWatchman"], { cwd: dir });
const generated = createRequire(join(dir, "src", "__generated__", "index.js"));
const pageQuery: ConcreteRequest = generated("./pageQuery.graphql.js");
const pageReviews: ReaderFragment = generated("./pageReviews.graphql.js");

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
