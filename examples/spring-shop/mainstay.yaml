services:
  shop:
    url: ${SHOP_URL:-http://127.0.0.1:4100}/api
    forward: [authorization]
    # Every answer is HTTP 200 with {code, message, data}. These three say so once, for all fields.
    status: .code
    select: .data
    # Refusals are written for customers. What comes with a 500 is not.
    error: select(.code < 500) | {message}
