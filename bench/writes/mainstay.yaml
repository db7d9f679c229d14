listen: 127.0.0.1:${PORT}
admin: {listen: "127.0.0.1:${ADMIN_PORT}"}
store: ${STORE}
publicUrl: ${PUBLIC_URL}
services:
  shop: {url: "${SHOP_URL}", forward: [authorization]}
