export const gatewayConfig = {
  logging: "error",
  propagateHeaders: {
    /** @param {{request: Request}} client */
    fromClientToSubgraphs: ({ request }) => ({ authorization: request.headers.get("authorization") }),
  },
};
