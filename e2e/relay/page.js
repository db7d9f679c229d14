// relay-compiler reads these documents. Nothing runs this file.
import { graphql } from "relay-runtime";

graphql`
  query pageQuery($id: ID!) {
    product(id: $id) {
      name
      seller @catch {
        name
      }
      delivery
      ...pageReviews @defer
    }
  }
`;

graphql`
  fragment pageReviews on Product {
    reviews {
      title
    }
  }
`;
