listen: ${LISTEN}
admin: {listen: "${ADMIN}"}
store: ${STORE}
publicUrl: http://gateway.test
auth: {secret: a secret of at least thirty-two bytes, issuer: test, audience: test}
log: {level: error}
services:
  shop:
    url: ${SHOP_URL}
    timeout: 2s
    webhook: {match: ".ref", verify: {scheme: token, secret: hush, header: X-Token}}
  bank: {url: "${SHOP_URL}", deduplicates: true}
  reviews: {url: "${SHOP_URL}"}
  accounts:
    url: ${SHOP_URL}
    forward: [x-api-key, accept-language, x-locale, x-member]
    forwardCookies: [session]
