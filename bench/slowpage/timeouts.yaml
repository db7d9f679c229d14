# The calls may take their time, but the deadline is the default. It does not bind deferred fields.
services:
  shop: { url: "http://127.0.0.1:4000", timeout: 5s }
