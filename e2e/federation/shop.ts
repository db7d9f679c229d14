// A small shop in real Apollo subgraphs, each of which can be made to misbehave.
import { text } from "node:stream/consumers";
import { buildSubgraphSchema } from "@apollo/subgraph";
import { composeServices } from "@theguild/federation-composition";
import { graphql, parse } from "graphql";
import { startService, type Running } from "../support/gateway.ts";

interface Product {
  id: string;
  price?: number;
}

export interface Call {
  subgraph: string;
  query: string;
  variables: Record<string, unknown>;
}

type Result = { data?: Record<string, unknown> | null };
/** Takes the true result, and gives a status, another body, or a promise that holds the reply back. */
export type Fault = (result: Result) => number | object | Promise<object>;

export interface Shop extends Running {
  supergraph: string;
  calls: Call[];
  faults: Record<string, Fault>;
}

const link = `extend schema @link(url: "https://specs.apollo.dev/federation/v2.5",
  import: ["@key", "@shareable", "@external", "@requires", "@inaccessible", "@authenticated", "@requiresScopes"])`;

const product = ({ id }: Product) => ({ id, name: `Product ${id}`, cost: 3, weight: 2, margin: 4 });
let orders = 0;

const subgraphs = {
  catalog: {
    sdl: `
      type Query { products(ids: [ID!]!): [Product!]! featured: Product }
      type Mutation { order(id: ID!): Order! }
      type Order { number: Int! product: Product! lines(first: Int!): [Int!]! }
      type Product @key(fields: "id") {
        id: ID! name: String! weight: Int cost: Int @inaccessible
        margin: Int @requiresScopes(scopes: [["admin"], ["sales", "finance"]])
      }`,
    resolvers: {
      Query: { products: (_: unknown, { ids }: { ids: string[] }) => ids.map((id) => product({ id })), featured: () => product({ id: "9" }) },
      Mutation: { order: (_: unknown, { id }: Product) => ({ number: ++orders, product: product({ id }) }) },
      Order: { lines: (_: unknown, { first }: { first: number }) => [1, 2, 3].slice(0, first) },
      Product: { __resolveReference: product },
    },
  },
  prices: {
    sdl: `type Product @key(fields: "id") { id: ID! price: Int rating: Int @shareable }`,
    resolvers: { Product: { price: ({ id }: Product) => Number(id) * 10, rating: () => 5 } },
  },
  stock: {
    sdl: `type Product @key(fields: "id") { id: ID! inStock: Boolean price: Int @external shipping: Int @requires(fields: "price") }`,
    resolvers: { Product: { inStock: () => true, shipping: ({ price }: Product) => (price ?? NaN) / 10 } },
  },
  social: {
    sdl: `
      type Product @key(fields: "id") { id: ID! reviews: [Review!] rating: Int @shareable wishes: Int @authenticated }
      type Review { text: String! product: Product }`,
    resolvers: { Product: { reviews: ({ id }: Product) => [{ text: `On ${id}`, product: { id: "7" } }], rating: () => 5, wishes: () => 1 } },
  },
};

export async function startShop(): Promise<Shop> {
  const parts = Object.entries(subgraphs).map(([name, { sdl, resolvers }]) => ({ name, typeDefs: parse(link + sdl), resolvers }));
  const schemas = new Map(parts.map((part) => [part.name, buildSubgraphSchema([part])]));
  const service = await startService(async (request, response) => {
    const subgraph = request.url?.slice(1) ?? "";
    const schema = schemas.get(subgraph);
    if (!schema) return void response.end(JSON.stringify({ id: 8, path: request.url })); // a REST service, for overlays
    const { query, variables } = JSON.parse(await text(request)) as Call;
    shop.calls.push({ subgraph, query, variables });
    const result = await graphql({ schema, source: query, variableValues: variables });
    const answer = await (shop.faults[subgraph]?.(result) ?? result);
    if (typeof answer === "number") response.writeHead(answer).end();
    else response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(answer));
  });
  const { supergraphSdl, errors } = composeServices(parts.map((part) => ({ ...part, url: `${service.origin}/${part.name}` })));
  if (!supergraphSdl) throw new Error(errors?.join("\n"));
  const shop: Shop = { ...service, supergraph: supergraphSdl, calls: [], faults: {} };
  return shop;
}
