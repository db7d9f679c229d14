// Apollo's RetryLink resends a mutation whose response was lost. With a key, that buys once.
import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { after, before, beforeEach, test } from "node:test";
import { ApolloClient, ApolloLink, HttpLink, InMemoryCache, gql, type TypedDocumentNode } from "@apollo/client";
import { RetryLink } from "@apollo/client/link/retry";
import { startGateway, startService, type Gateway, type Running } from "./support/gateway.ts";

const buy: TypedDocumentNode<{ buy: { number: number } }> = gql`
  mutation {
    buy(item: "mug") {
      number
    }
  }
`;

// This is the link in docs/writes.md.
const keys = new ApolloLink((operation, forward) => {
  if (operation.operationType === "mutation") {
    operation.setContext(({ headers }) => ({ headers: { "Idempotency-Key": crypto.randomUUID(), ...headers } }));
  }
  return forward(operation);
});

let shop: Running;
let gateway: Gateway;
let network: Running;
let orders = 0;
let toLose = 0;

before(async () => {
  shop = await startService((_, response) => response.end(JSON.stringify({ number: ++orders })));
  gateway = await startGateway({
    "mainstay.yaml": `services: {shop: {url: "${shop.origin}"}}`,
    "schema.graphqls": `
      type Query { ok: Boolean! @value(jq: "true") }
      type Mutation { buy(item: String!): Order! @http(service: "shop", post: "/orders", body: "$args") }
      type Order { number: Int! }`,
  });
  // Every request reaches the gateway, but the first responses never come back.
  network = await startService(async (request, response) => {
    const headers = new Headers({ "Content-Type": "application/json" });
    for (const key of request.headersDistinct["idempotency-key"] ?? []) headers.append("Idempotency-Key", key);
    const answer = await fetch(gateway.url, { method: "POST", headers, body: await text(request) });
    const body = await answer.text();
    if (toLose-- > 0) response.destroy();
    else response.writeHead(answer.status, { "Content-Type": "application/json" }).end(body);
  });
});

after(() => Promise.all([network, gateway, shop].map((running) => running?.stop())));

beforeEach(() => {
  orders = 0;
  toLose = 2;
});

function client(...first: ApolloLink[]): ApolloClient {
  const retry = new RetryLink({ delay: { initial: 10 } });
  return new ApolloClient({
    cache: new InMemoryCache(),
    link: ApolloLink.from([...first, retry, new HttpLink({ uri: network.origin })]),
  });
}

test("without a key, one click buys three times", async () => {
  await client().mutate({ mutation: buy });
  assert.equal(orders, 3);
});

test("with a key, each click buys once and learns its order", async () => {
  const apollo = client(keys);
  for (const click of [1, 2]) {
    toLose = 2;
    const { data } = await apollo.mutate({ mutation: buy });
    assert.equal(toLose, -1, "two responses were lost, and the third arrived");
    assert.equal(data?.buy.number, click);
    assert.equal(orders, click);
  }
});
