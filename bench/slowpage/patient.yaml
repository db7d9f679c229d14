deadline: 10s
services:
  shop: { url: "http://127.0.0.1:4000", timeout: 5s }
