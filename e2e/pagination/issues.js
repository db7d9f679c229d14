// relay-compiler reads these documents. Nothing runs this file.
import { graphql } from "relay-runtime";

graphql`
  query issuesQuery($id: ID!) {
    node(id: $id) {
      ...issuesList @alias
    }
  }
`;

graphql`
  fragment issuesList on Repo
  @refetchable(queryName: "issuesPageQuery")
  @argumentDefinitions(first: { type: "Int", defaultValue: 4 }, after: { type: "String" }) {
    issues(first: $first, after: $after) @connection(key: "issuesList_issues") {
      edges {
        node {
          title
        }
      }
    }
  }
`;
