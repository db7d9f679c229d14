schema: [types.graphqls, blog.graphqls]
listen: "127.0.0.1:${PORT:-8080}"
admin: {listen: "127.0.0.1:${ADMIN_PORT:-9090}"}
auth:
  lookup: { service: accounts, get: /me, claims: "{sub: .login}" }
services:
  blog: { url: "http://127.0.0.1:4000", forward: [authorization] }
  accounts: { url: "http://127.0.0.1:4004", forward: [authorization] }
