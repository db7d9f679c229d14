deadline: 20s
coreDeadline: 20s
auth: {jwks: "http://id.invalid/keys", issuer: cases, audience: cases}
services:
  shop: {url: "http://shop.invalid", timeout: 20s, retries: 0}
  social: {url: "http://social.invalid", timeout: 20s, retries: 0}
  down: {url: "http://down.invalid", timeout: 20s, retries: 0}
