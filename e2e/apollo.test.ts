import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { ApolloClient, ApolloLink, CombinedGraphQLErrors, gql, HttpLink, InMemoryCache, type TypedDocumentNode } from "@apollo/client";
import { Defer20220824Handler, GraphQL17Alpha9Handler } from "@apollo/client/incremental";
import { BatchHttpLink } from "@apollo/client/link/batch-http";
import { PersistedQueryLink } from "@apollo/client/link/persisted-queries";
import { GraphQLWsLink } from "@apollo/client/link/subscriptions";
import { createClient } from "graphql-ws";
import { firstValueFrom, lastValueFrom, map, takeWhile, tap, toArray } from "rxjs";
import WebSocket from "ws";
import { startShop, ticks, type Page, type Ticks } from "./support/shop.ts";

const shop = await startShop();
const page = (text: string): TypedDocumentNode<Page, { id: string }> => gql(text);
const connect = (link: ApolloLink, incrementalHandler?: ApolloClient.Options["incrementalHandler"]) =>
  new ApolloClient({ link, cache: new InMemoryCache(), incrementalHandler });

/** A fetch that notes each request's method and whether it carried a query's text. */
function spy(): { fetch: typeof fetch; sent: string[] } {
  const sent: string[] = [];
  return {
    sent,
    fetch(url, init) {
      sent.push(`${init?.method} ${/"query":|[?&]query=/.test(`${url}${init?.body}`) ? "text" : "id"}`);
      return fetch(url, init);
    },
  };
}

for (const Handler of [Defer20220824Handler, GraphQL17Alpha9Handler]) {
  const client = connect(new HttpLink({ uri: shop.url }), new Handler());

  /** Returns every state of a page that has data. The reviews are held back until the first. */
  const watch = (id: string, query: string) =>
    lastValueFrom(
      client.watchQuery({ query: page(query), variables: { id }, errorPolicy: "all" }).pipe(
        takeWhile((result) => result.loading, true),
        tap((result) => result.data && shop.releaseReviews(id)),
        toArray(),
        map((results) => results.filter((result) => result.data)),
      ),
    );

  test(`${Handler.name} renders a degraded page`, async () => {
    const [result] = await watch("degraded", "query ($id: ID!) { product(id: $id) { name seller { name } delivery } }");
    assert.deepEqual(result?.data?.product, { __typename: "Product", name: "Product degraded", seller: null, delivery: "in a week" });
    assert.ok(CombinedGraphQLErrors.is(result.error));
    assert.deepEqual(
      result.error.errors.map((error) => [error.path, error.extensions?.code]),
      [[["product", "seller"], "UPSTREAM_ERROR"]],
    );
  });

  test(`${Handler.name} paints before the deferred data, and then whole`, async () => {
    const states = await watch(
      Handler.name,
      `query ($id: ID!) { product(id: $id) {
        id name tags @stream(initialCount: 1)
        ... @defer { reviews { title } }
        ... @defer { seller { name } delivery }
      } }`,
    );
    assert.equal(states[0]?.data?.product?.name, `Product ${Handler.name}`);
    assert.equal(states[0].data.product.reviews, undefined);
    const whole = states.at(-1);
    assert.deepEqual(whole?.data?.product, {
      __typename: "Product",
      id: Handler.name,
      name: `Product ${Handler.name}`,
      tags: ["new", "green", "small"],
      reviews: [{ __typename: "Review", title: "Sturdy" }],
      seller: null,
      delivery: "in a week",
    });
    assert.ok(CombinedGraphQLErrors.is(whole.error));
    assert.deepEqual(whole.error.errors[0]?.path, ["product", "seller"]);
  });

  test(`${Handler.name} takes @defer at the root`, async () => {
    const states = await watch("root", "query ($id: ID!) { viewer ... @defer { product(id: $id) { name } } }");
    assert.equal(states.at(-1)?.data?.product?.name, "Product root");
  });
}

const name = page("query ($id: ID!) { product(id: $id) { name } }");

test("BatchHttpLink gets several answers from one request", async () => {
  const { fetch, sent } = spy();
  const client = connect(new BatchHttpLink({ uri: shop.url, fetch }));
  const results = await Promise.all(["a", "b", "c"].map((id) => client.query({ query: name, variables: { id } })));
  assert.deepEqual(results.map(({ data }) => data?.product.name), ["Product a", "Product b", "Product c"]);
  assert.deepEqual(sent, ["POST text"]);
});

test("PersistedQueryLink sends a query's text once", async () => {
  const { fetch, sent } = spy();
  const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");
  const persisted = new PersistedQueryLink({ sha256, useGETForHashedQueries: true });
  const client = connect(persisted.concat(new HttpLink({ uri: shop.url, fetch })));
  for (const id of ["a", "b"]) {
    assert.equal((await client.query({ query: name, variables: { id } })).data?.product.name, `Product ${id}`);
  }
  assert.deepEqual(sent, ["GET id", "POST text", "GET id"]);
});

Object.assign(globalThis, { WebSocket }); // GraphQLWsLink needs the global, which Node 20 lacks
const links = {
  multipart: () => new HttpLink({ uri: shop.url }),
  "graphql-ws": () => new GraphQLWsLink(createClient({ url: shop.url.replace("http", "ws") })),
};
for (const [transport, link] of Object.entries(links)) {
  test(`a subscription over ${transport} gets every event`, async () => {
    const query: TypedDocumentNode<Ticks> = gql(ticks.query);
    const events = await lastValueFrom(connect(link()).subscribe({ query }).pipe(toArray()));
    assert.deepEqual(events.map(({ data }) => ticks.describe(data)), ticks.expected);
  });

  test(`an invalid subscription over ${transport} says why`, async () => {
    const { error } = await firstValueFrom(connect(link()).subscribe({ query: gql("subscription { tocks }") }));
    assert.match(error?.message ?? "", /Cannot query field "tocks"/);
  });
}
