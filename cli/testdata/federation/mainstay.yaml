listen: 127.0.0.1:0
admin: {listen: "127.0.0.1:0"}
supergraph: supergraph.graphql
deadline: 20s
services:
  reviews: {url: "${REVIEWS_URL}", timeout: 20s}
