services:
  catalog:
    url: ${CATALOG_URL:-http://127.0.0.1:4201}
  reviews:
    url: ${REVIEWS_URL:-http://127.0.0.1:4202}/graphql
  stock:
    url: ${STOCK_URL:-http://127.0.0.1:4203}
    proto: [stock.proto] # or leave this out, and the service's reflection is used
