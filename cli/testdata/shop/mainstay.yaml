# A project as it runs in production: with every kind of source, and with secrets and servers that no test has.
listen: 127.0.0.1:0
tls: {cert: absent/cert.pem, key: absent/key.pem}
admin: {listen: "127.0.0.1:0"}
publicUrl: ${PUBLIC_URL}
store: ${DATABASE_URL}
redis: ${REDIS_URL}
tracing: {endpoint: "${COLLECTOR}"}
deadline: 20s
auth: {jwks: "${ISSUER}/keys", issuer: "${ISSUER}", audience: shop, algorithms: [RS256], scopes: .permissions, cookie: id_token}
services:
  catalog:
    url: https://catalog.invalid/v1
    timeout: 20s
    headers: {x-api-key: "${CATALOG_KEY}", x-tenant: "${file:tenant}"}
    tls: {ca: absent/ca.pem}
    discovery: {eureka: "${EUREKA}", app: CATALOG}
  orders:
    url: ${ORDERS_URL}/api
    timeout: 20s
    health: /healthz
    oauth2: {tokenUrl: "${ISSUER}/token", clientId: shop, clientSecret: "${file:absent/secret}"}
    proxy: ${PROXY}
    http2: true
    webhook: {match: .id, verify: {scheme: standard, secret: "${WEBHOOK_SECRET}"}}
  reviews:
    url: ${REVIEWS_URL}/graphql
    timeout: 20s
  stock:
    url: ${STOCK_URL}
    timeout: 20s
    retries: 0
    proto: [stock.proto]
  prices:
    url: ${PRICES_URL} # by reflection
    timeout: 20s
