schema: [types.graphqls, blog.graphqls]
listen: "127.0.0.1:${PORT:-8080}"
admin: {listen: "127.0.0.1:${ADMIN_PORT:-9090}"}
services:
  blog:
    url: ${BLOG_URL}
    forward: [authorization]
    http2: ${HTTP2}
    tls:
      ca: ${BLOG_CA}
