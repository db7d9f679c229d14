schema: [types.graphqls, adapters.graphqls]
listen: "127.0.0.1:${PORT:-8080}"
admin: {listen: "127.0.0.1:${ADMIN_PORT:-9090}"}
services:
  graphql:
    url: http://127.0.0.1:4001/graphql
    forward: [authorization]
  grpc:
    url: http://127.0.0.1:4003
    proto: [../../blog/blog.proto]
    forward: [authorization]
