schema: [types.graphqls, cached.graphqls]
listen: "127.0.0.1:${PORT:-8080}"
admin: {listen: "127.0.0.1:${ADMIN_PORT:-9090}"}
redis: redis://127.0.0.1:6379
cache: {shared: true}
limits:
  cache: ${CACHE_SIZE}
services:
  blog:
    url: http://127.0.0.1:4000
    forward: [authorization]
