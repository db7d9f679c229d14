schema: [types.graphqls, blog.graphqls]
listen: "127.0.0.1:${PORT:-8080}"
admin: {listen: "127.0.0.1:${ADMIN_PORT:-9090}"}
log: { format: json, requests: true }
services:
  blog: { url: "http://127.0.0.1:4000", forward: [authorization] }
