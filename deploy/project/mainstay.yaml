# A project as docs/production.md would have it. Put your own in this folder, and keep the settings above `services`.
listen: ":8080"
admin: { listen: ":9090", token: "${ADMIN_TOKEN}" }
publicUrl: ${PUBLIC_URL}
store: ${DATABASE_URL}
redis: ${REDIS_URL}
trustedProxies: ["${PROXY_RANGE:-127.0.0.1}"]
rateLimit: { requests: 600, per: 1m }
introspection: false
graphiql: false
log: { format: json }

services:
  reviews:
    url: ${REVIEWS_URL}
