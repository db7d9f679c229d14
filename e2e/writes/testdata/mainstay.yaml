listen: ${LISTEN}
admin: {listen: "127.0.0.1:0"}
store: ${STORE}
redis: ${REDIS:-}
publicUrl: ${PUBLIC_URL}
log: {level: warn}
services:
  shop:
    url: ${SHOP_URL}
    timeout: ${TIMEOUT}
    forward: [authorization]
    webhook: {match: ".ref", id: ".ref", verify: {secret: hush, header: X-Signature}}
  # The same service, for queued writes, which cannot forward credentials.
  backoffice: {url: "${SHOP_URL}", timeout: "${TIMEOUT}"}
  # And as one that honours Idempotency-Key.
  bank: {url: "${SHOP_URL}", timeout: "${TIMEOUT}", deduplicates: true}
