import { ApolloClient, HttpLink, InMemoryCache } from "@apollo/client";
import { GraphQL17Alpha9Handler } from "@apollo/client/incremental";

declare module "@apollo/client" {
  namespace ApolloClient.DeclareDefaultOptions {
    interface WatchQuery {
      errorPolicy: "all";
    }
    interface Query {
      errorPolicy: "all";
    }
  }
}

// Try ?drill=sellers=fail,reviews=2s. Only the demo and `serve --dev` obey.
const drill = new URLSearchParams(location.search).get("drill");

export const client = new ApolloClient({
  link: new HttpLink({ uri: "/graphql", headers: drill ? { "Mainstay-Drill": drill } : {} }),
  cache: new InMemoryCache(),
  incrementalHandler: new GraphQL17Alpha9Handler(),
  // Without this, Apollo withholds the whole page when one non-core field has failed.
  defaultOptions: { watchQuery: { errorPolicy: "all" }, query: { errorPolicy: "all" } },
});
