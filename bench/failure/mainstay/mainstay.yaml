# Every protection is as it comes.
schema: [shop.graphqls]
listen: "127.0.0.1:${PORT:-8080}"
admin: {listen: "127.0.0.1:${ADMIN_PORT:-9090}"}
services:
  catalog: {url: "http://127.0.0.1:4001"}
  social: {url: "http://127.0.0.1:4002"}
