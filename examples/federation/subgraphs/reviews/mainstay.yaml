services:
  opinions: {url: "${BACKEND:-http://127.0.0.1:4301}/rest"}
