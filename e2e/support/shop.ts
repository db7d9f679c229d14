// A small project for the client suites. Its service holds slow replies until the
// test lets them go, so no test races a clock.
import { EventEmitter, once } from "node:events";
import { after } from "node:test";
import { startGateway, startService, type Gateway } from "./gateway.ts";

const schema = `
type Query {
  product(id: ID!): Product! @http(service: "catalog", get: "/products/{$args.id}")
  viewer: String! @http(service: "catalog", get: "/viewer")
}
type Product {
  id: ID!
  name: String!
  tags: [String!]!
  "Its service is down."
  seller: Seller @http(service: "social", get: "/down")
  "Its service is down."
  delivery: String @http(service: "social", get: "/down") @fallback(value: "in a week")
  "Its service answers when the test says."
  reviews: [Review!] @http(service: "reviews", get: "/reviews/{.id}") @timeout(after: "60s")
}
type Seller { name: String! }
type Review { title: String! }
type Tick {
  n: Int!
  product: Product! @http(service: "catalog", get: "/products/p{.n}")
}
type Mutation {
  signIn(name: String!): String! @http(service: "catalog", post: "/sessions/{$args.name}", returnHeaders: ["Set-Cookie"])
}
type Subscription {
  ticks(count: Int!): Tick! @http(service: "catalog", get: "/ticks/{$args.count}")
  "One event, and then silence."
  endless: Tick! @http(service: "catalog", get: "/endless")
}`;

export interface Shop extends Gateway {
  /** Lets the service answer for a product's reviews, now and from now on. */
  releaseReviews(id: string): void;
}

/** Starts the shop, which stops when the test file ends. */
export async function startShop(settings = "", files: Record<string, string> = {}): Promise<Shop> {
  const released = new Set<string>();
  const releases = new EventEmitter();
  const service = await startService(async (request, response) => {
    const [, route, id = ""] = (request.url ?? "").split("/");
    const json = (body: object | string) => response.setHeader("Content-Type", "application/json").end(JSON.stringify(body));
    switch (route) {
      case "products":
        return json({ id, name: `Product ${id}`, tags: ["new", "green", "small"] });
      case "reviews":
        if (!released.has(id)) await once(releases, id);
        return json([{ title: "Sturdy" }]);
      case "sessions":
        response.setHeader("Set-Cookie", [`session=${id}; HttpOnly; Path=/`, "theme=dark; Path=/"]);
        return json("signed in");
      case "viewer":
        return json(request.headers.cookie ?? "nobody");
      case "ticks":
        response.setHeader("Content-Type", "text/event-stream");
        for (let n = 1; n <= Number(id); n++) response.write(`data: {"n":${n}}\n\n`);
        return response.end();
      case "endless":
        return response.setHeader("Content-Type", "text/event-stream").write('data: {"n":1}\n\n');
      default:
        return response.writeHead(500).end();
    }
  });
  const gateway = await startGateway({
    ...files,
    "schema.graphqls": schema,
    "mainstay.yaml": `
deadline: 60s
services:
  catalog: {url: "${service.origin}", forwardCookies: [session]}
  social: {url: "${service.origin}", breaker: {minCalls: 100000}}
  reviews: {url: "${service.origin}"}
${settings}`,
  });
  after(async () => {
    await service.stop();
    await gateway.stop();
  });
  return {
    ...gateway,
    releaseReviews(id) {
      released.add(id);
      releases.emit(id);
    },
  };
}

/** A subscription that ends by itself, with a nested call for each event. */
export const ticks = {
  query: "subscription Ticks { ticks(count: 200) { n product { name } } }",
  /** What {@link ticks.describe} must give for its events, in order. */
  expected: Array.from({ length: 200 }, (_, i) => `${i + 1}: Product p${i + 1}`),
  describe: (data: Ticks | null | undefined) => `${data?.ticks.n}: ${data?.ticks.product.name}`,
};

export interface Ticks {
  ticks: { n: number; product: { name: string } };
}

export interface Page {
  product: {
    name: string;
    tags?: string[];
    seller?: { name: string } | null;
    delivery?: string | null;
    reviews?: { title: string }[] | null;
  };
}
