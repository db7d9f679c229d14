import { serve, service } from "./serve.js";

const catalog = service("http://127.0.0.1:4001");
const social = service("http://127.0.0.1:4002");

await serve({
  schema: `
    type Query { product(id: Int!): Product!, extra(id: Int!): Item }
    type Product { id: Int!, review: Item }
    type Item { id: Int! }`,
  resolvers: {
    Query: {
      product: (_root, { id }, context) => catalog(`/products/${id}`, context),
      extra: (_root, { id }, context) => catalog(`/extras/${id}`, context),
    },
    Product: {
      review: (product, _args, context) => social(`/reviews/${product.id}`, context),
    },
  },
});
