import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { ApolloClient, gql, HttpLink, InMemoryCache, type TypedDocumentNode } from "@apollo/client";
import { relayStylePagination } from "@apollo/client/utilities";
import { createElement, useEffect } from "react";
import reactRelay from "react-relay";
import { create } from "react-test-renderer";
import relay, { type ConcreteRequest, type ReaderFragment } from "relay-runtime";
import { root, startGateway, startService } from "./support/gateway.ts";
import { compileRelay } from "./support/relay.ts";

const titles = Array.from({ length: 53 }, (_, i) => `Issue ${i}`);
/** The values of `first` that a client asks for in turn, after its first page. */
const firsts = [1, 13, 6, 2, 20, 6];

// Whatever it is asked for, the service gives at most six rows.
const git = await startService((request, response) => {
  const url = new URL(request.url!, git.origin);
  if (!url.pathname.endsWith("/issues")) return response.end(JSON.stringify({ id: 7 }));
  const param = (name: string, otherwise: number) => Number(url.searchParams.get(name) ?? otherwise);
  const size = Math.min(param("limit", 6), 6);
  const from = param("offset", (param("page", 1) - 1) * size);
  const more = from + size < titles.length;
  url.searchParams.set("page", String(param("page", 1) + 1));
  response.writeHead(200, more ? { link: `<${url}>; rel="next"`, "x-next": from + size } : {});
  response.end(JSON.stringify(titles.map((title, id) => ({ id, title })).slice(from, from + size)));
});

const ways = {
  number: `get: "/issues?page={$page.number}&limit={$page.size}") @connection`,
  offset: `get: "/issues?offset={$page.offset}&limit={$page.size}") @connection`,
  token: `get: "/issues?offset?={$page.token}") @connection(next: """$response.headers["x-next"]""")`,
  link: `get: "/issues?limit={$page.size}") @connection(next: "$response.links.next")`,
};
const nodeRecipe = /## Relay's Node.*?```graphql(.*?)```/s.exec(readFileSync(join(root, "docs", "pagination.md"), "utf8"))![1];
const gateway = await startGateway({
  "mainstay.yaml": `services: {git: {url: "${git.origin}"}}`,
  "schema.graphqls": `${nodeRecipe}
    extend type Query {
      ${Object.entries(ways).map(([name, way]) => `${name}(first: Int, after: String): IssueConnection! @http(service: "git", ${way}`).join("\n")}
    }`,
});
after(() => Promise.all([gateway.stop(), git.stop()]));

interface Issues {
  edges: { node: { title: string } }[];
  pageInfo: { hasNextPage: boolean; endCursor: string };
}

for (const way of Object.keys(ways)) {
  test(`Apollo's relayStylePagination gets every row once, by ${way}`, async () => {
    const query: TypedDocumentNode<{ issues: Issues }, { first: number; after?: string }> = gql`
      query ($first: Int, $after: String) {
        issues: ${way}(first: $first, after: $after) { edges { cursor node { id title } } pageInfo { hasNextPage endCursor } }
      }`;
    const cache = new InMemoryCache({ typePolicies: { Query: { fields: { [way]: relayStylePagination() } } } });
    const client = new ApolloClient({ link: new HttpLink({ uri: gateway.url }), cache });
    const variables = { first: 4 };
    const read = () => client.readQuery({ query, variables })!.issues;

    await client.query({ query, variables });
    const watched = client.watchQuery({ query, variables });
    for (let turn = 0; read().pageInfo.hasNextPage; turn++) {
      await watched.fetchMore({ variables: { first: firsts[turn % firsts.length], after: read().pageInfo.endCursor } });
    }
    assert.deepEqual(read().edges.map((edge) => edge.node.title), titles);
  });
}

test("Relay's usePaginationFragment gets every row once, through the recipe for Node", async () => {
  const artifact = compileRelay(gateway.dir, "pagination");
  const environment = new relay.Environment({
    store: new relay.Store(new relay.RecordSource()),
    network: relay.Network.create(async (request, variables) => {
      const body = JSON.stringify({ query: request.text, variables });
      return (await fetch(gateway.url, { method: "POST", headers: { "Content-Type": "application/json" }, body })).json();
    }),
  });
  type Repo = { " $data"?: { issues: Issues }; " $fragmentSpreads": never };
  type Query = { variables: { id: string }; response: { node: { issuesList: Repo } } };
  const firstPage = await relay.fetchQuery<Query>(environment, artifact<ConcreteRequest>("issuesQuery"), { id: "Repo:7" }).toPromise();

  const lengths: number[] = [];
  const rows = await new Promise<Issues["edges"]>((done) => {
    function List() {
      const { data, hasNext, isLoadingNext, loadNext } = reactRelay.usePaginationFragment(artifact<ReaderFragment>("issuesList"), firstPage!.node.issuesList);
      useEffect(() => {
        if (isLoadingNext || lengths.at(-1) === data.issues.edges.length) return;
        const turn = lengths.push(data.issues.edges.length) - 1;
        if (hasNext) loadNext(firsts[turn % firsts.length]!);
        else done(data.issues.edges);
      });
      return null;
    }
    create(createElement(reactRelay.RelayEnvironmentProvider, { environment, children: createElement(List) }));
  });
  assert.deepEqual(rows.map((edge) => edge.node.title), titles);
  assert.deepEqual(lengths, [4, 5, 18, 24, 26, 46, 52, 53]);
});
