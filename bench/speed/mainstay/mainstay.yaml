# Every protection is as it comes: timeouts, retries, breakers, shedding and limits.
schema: [types.graphqls, "${SCHEMA:-blog.graphqls}"]
listen: "127.0.0.1:${PORT:-8080}"
admin: {listen: "127.0.0.1:${ADMIN_PORT:-9090}"}
services:
  blog:
    url: ${BLOG_URL:-http://127.0.0.1:4000}
    forward: [authorization]
