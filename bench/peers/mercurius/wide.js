import { serve, service } from "./serve.js";

/** @typedef {{ id: number, title: string, body: string }} Post */

const get = service("http://127.0.0.1:4000");

/** @type {(path: string) => import("mercurius").IFieldResolver<unknown>} */
const from = (path) => (_root, _args, context) => get(path, context);

await serve({
  schema: `
    type Query {
      pretty: [Article!]!
      escaped: [Article!]!
      threads: [Thread!]!
      feed: [Story!]!
      summaries: [Summary!]!
      items: [Item!]!
      articles(first: Int!, after: String): ArticleConnection!
    }
    type ArticleConnection { edges: [ArticleEdge!]! pageInfo: PageInfo! }
    type ArticleEdge { cursor: String! node: Article! }
    type PageInfo { hasNextPage: Boolean! endCursor: String }
    type Thread { id: Int! title: String! reply: Thread }
    union Story = Article | Picture
    type Article { id: Int! title: String! }
    type Picture { id: Int! url: String! }
    type Summary { id: Int! headline: String! lines: Int! }
    type Item { id: Int! seller: Seller }
    type Seller { name: String! }`,
  resolvers: {
    Query: {
      pretty: from("/pretty"),
      escaped: from("/escaped"),
      threads: from("/threads"),
      feed: from("/feed"),
      items: from("/items"),
      async articles(_root, { first, after }, context) {
        const size = 50;
        const edges = [];
        let offset = after ? Number(atob(after)) : 0;
        let hasNextPage = true;
        while (hasNextPage && edges.length < first) {
          /** @type {{ rows: Post[], more: boolean }} */
          const { rows, more } = await get(`/pages/${Math.floor(offset / size) + 1}`, context);
          const rest = rows.slice(offset % size);
          hasNextPage = more || rest.length > first - edges.length;
          for (const node of rest.slice(0, first - edges.length)) edges.push({ cursor: btoa(String(++offset)), node });
        }
        return { edges, pageInfo: { hasNextPage, endCursor: edges.at(-1)?.cursor } };
      },
      async summaries(_root, _args, context) {
        /** @type {Post[]} */
        const posts = await get("/posts", context);
        return posts.filter((post) => post.id % 2 === 0);
      },
    },
    Summary: {
      headline: (post) => `${post.id}. ${post.title.toUpperCase()}`,
      lines: (post) => post.body.split("\n").length,
    },
  },
  loaders: {
    Item: {
      seller: {
        opts: { cache: false },
        // The service answers 500, so there is nothing to join.
        loader: (queries, context) => get(`/sellers?id=${[...new Set(queries.map(({ obj }) => obj.sellerId))].join("&id=")}`, context),
      },
    },
  },
});
