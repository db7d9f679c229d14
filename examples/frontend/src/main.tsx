import { ApolloProvider } from "@apollo/client/react";
import { createRoot } from "react-dom/client";
import { client } from "./client";
import { ProductPage } from "./ProductPage";

createRoot(document.getElementById("page")!).render(
  <ApolloProvider client={client}>
    <ProductPage id="lantern" />
  </ApolloProvider>,
);
