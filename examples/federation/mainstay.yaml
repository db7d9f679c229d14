supergraph: supergraph.graphql
schema: [overlay.graphqls]
listen: 127.0.0.1:8080

# Each subgraph is a service already. An entry here changes its URL or its settings.
services:
  products: {url: "${BACKEND:-http://127.0.0.1:4301}/products/graphql"}
  reviews: {url: "${BACKEND:-http://127.0.0.1:4301}/reviews/graphql"}
  shipping: {url: "${BACKEND:-http://127.0.0.1:4301}/shipping/graphql"}
