# The storefront's settings. `mainstay demo` starts the services on free ports
# and sets these variables; the defaults let `check` and `explain` run here too.
publicUrl: ${PUBLIC_URL:-http://127.0.0.1:8080}
deadline: 1500ms # no page waits longer for non-core data

auth: # each visitor gets a guest token from POST /shop/guest
  secret: ${GUEST_SECRET:-the demo replaces this with a random secret}
  issuer: leeward-supply
  audience: storefront

services:
  catalog:
    url: ${CATALOG_URL:-http://127.0.0.1:4001}
  inventory:
    url: ${INVENTORY_URL:-http://127.0.0.1:4002}
  orders:
    url: ${ORDERS_URL:-http://127.0.0.1:4003}
  payments:
    url: ${PAYMENTS_URL:-http://127.0.0.1:4004}
  reviews:
    url: ${REVIEWS_URL:-http://127.0.0.1:4005}
    timeout: 3s
  recommendations:
    url: ${RECOMMENDATIONS_URL:-http://127.0.0.1:4006}
    timeout: 3s
  sellers:
    url: ${SELLERS_URL:-http://127.0.0.1:4007}
    timeout: 3s
  shipping:
    url: ${SHIPPING_URL:-http://127.0.0.1:4008}
