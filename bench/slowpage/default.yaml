services:
  shop: { url: "http://127.0.0.1:4000" }
