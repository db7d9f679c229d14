# yaml-language-server: $schema=.mainstay/settings.json
# Paths are relative to this file. ${NAME} and ${NAME:-default} read the environment.
schema: [schema.graphqls]
listen: 127.0.0.1:8080 # /graphql, and GraphiQL at /
admin:
  listen: 127.0.0.1:9090 # the dashboard and /metrics
deadline: 1500ms # no page waits longer for non-core data

services:
  # Nothing runs here yet, so the page shows what an outage looks like.
  reviews:
    url: ${REVIEWS_URL:-http://127.0.0.1:4001}
