// The hotels graph, as Apollo subgraphs on $PORT, each at /NAME. Before it listens, it composes them into $SUPERGRAPH.
//
//   node hotels.js DATA.json NAME=URL...
import { readFileSync, writeFileSync } from "node:fs";
import { buildSubgraphSchema } from "@apollo/subgraph";
import { composeServices } from "@theguild/federation-composition";
import Fastify from "fastify";
import { graphql, parse } from "graphql";

/**
 * @typedef {{id: number}} Key
 * @typedef {Key & {rate: number, rooms: number}} Hotel
 * @typedef {Key & {guestId: number, hotelId: number}} Stay
 */

const [dataFile, ...addresses] = process.argv.slice(2);
/** @type {{hotels: Hotel[], guests: Key[], stays: Stay[]}} */
const { hotels, guests, stays } = JSON.parse(readFileSync(dataFile, "utf8"));

/** Every id names a hotel, so that each request can ask for another. */
const hotel = (/** @type {Key} */ { id }) => ({ ...hotels[(id - 1) % hotels.length], id });

/** @type {Record<string, import("@apollo/subgraph/dist/schema-helper/resolverMap.js").GraphQLResolverMap>} */
const resolvers = {
  hotels: {
    Query: { hotel: (_, { id }) => hotel({ id }), topHotels: (_, { first }) => hotels.slice(0, first) },
    Hotel: { __resolveReference: hotel },
  },
  guests: {
    Query: { guests: () => guests },
    Guest: { __resolveReference: (/** @type {Key} */ { id }) => guests[id - 1] },
  },
  stays: {
    Stay: {
      __resolveReference: (/** @type {Key} */ { id }) => stays[id - 1],
      guest: (/** @type {Stay} */ stay) => guests[stay.guestId - 1],
      hotel: (/** @type {Stay} */ stay) => ({ id: stay.hotelId }),
    },
    Guest: { stays: (/** @type {Key} */ { id }) => stays.filter((stay) => stay.guestId === id) },
    Hotel: { stays: (/** @type {Key} */ { id }) => stays.filter((stay) => stay.hotelId === id) },
  },
  pricing: {
    Hotel: {
      available: (/** @type {Key} */ { id }) => id % 3 !== 0,
      quote: (/** @type {Hotel} */ { rate, rooms }) => rate + rooms,
    },
  },
};

const subgraphs = addresses.map((address) => {
  const [name, url] = address.split("=");
  const file = new URL(`../../hotels/subgraphs/${name}.graphql`, import.meta.url);
  return { name, url, typeDefs: parse(readFileSync(file, "utf8")) };
});
const composed = composeServices(subgraphs);
if (composed.errors) throw new AggregateError(composed.errors);
writeFileSync(String(process.env.SUPERGRAPH), composed.supergraphSdl);

const app = Fastify();
for (const { name, typeDefs } of subgraphs) {
  const schema = buildSubgraphSchema({ typeDefs, resolvers: resolvers[name] });
  app.post(`/${name}`, (request) => {
    const { query, variables } = /** @type {{query: string, variables?: Record<string, unknown>}} */ (request.body);
    return graphql({ schema, source: query, variableValues: variables });
  });
}
await app.listen({ host: "127.0.0.1", port: Number(process.env.PORT) });
