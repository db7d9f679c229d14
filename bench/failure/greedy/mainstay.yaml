# Every protection is as it comes.
schema: [shop.graphqls]
listen: "127.0.0.1:${PORT:-8080}"
admin: {listen: "127.0.0.1:${ADMIN_PORT:-9090}"}
services:
  catalog: {url: "http://127.0.0.1:4001", forward: [authorization]}
  social: {url: "http://127.0.0.1:4002", forward: [authorization]}
  archive: {url: "http://127.0.0.1:4003", proto: [archive.proto]}
  reports: {url: "http://127.0.0.1:4004", forward: [authorization]}
  library: {url: "http://127.0.0.1:4004/graphql"}
  # Nothing listens here.
  stock: {url: "http://127.0.0.1:4009"}
