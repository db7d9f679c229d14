import { useQuery } from "@apollo/client/react";
import { graphql } from "./generated";
import type { ProductPageQuery } from "./generated/graphql";

const query = graphql(`
  query ProductPage($id: ID!) {
    product(id: $id) {
      id
      name
      price
      stock {
        available
      }
      seller {
        name
      }
      ... @defer {
        reviews {
          stars
          title
        }
      }
    }
  }
`);

export function ProductPage({ id }: { id: string }) {
  const { data, error } = useQuery(query, { variables: { id } });
  if (!data) return <p className="quiet">{error ? "This product cannot be shown just now." : "Loading…"}</p>;

  // Core fields need no checks. The compiler insists on one for each non-core field.
  const { name, price, stock, seller, reviews } = data.product;
  return (
    <>
      <h1>{name}</h1>
      <p>
        ${(price / 100).toFixed(2)} · {stock.available} in stock
      </p>
      {seller ? <p>Sold by {seller.name}</p> : <p className="quiet">The seller's details are unavailable.</p>}
      <h2>Reviews</h2>
      <Reviews reviews={reviews} />
    </>
  );
}

/** A deferred field is undefined until it arrives, and null if it has failed. */
function Reviews({ reviews }: { reviews: ProductPageQuery["product"]["reviews"] }) {
  if (reviews === undefined) return <p className="quiet">Loading reviews…</p>;
  if (reviews === null) return <p className="quiet">Reviews are unavailable.</p>;
  return (
    <ul>
      {reviews.map(({ stars, title }, i) => (
        <li key={i}>
          {"★".repeat(stars)} {title}
        </li>
      ))}
    </ul>
  );
}
