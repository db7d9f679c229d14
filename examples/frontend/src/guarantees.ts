// What the generated types promise. The build fails if the schema stops keeping it.
import type { ProductPageQuery } from "./generated/graphql";

type Product = ProductPageQuery["product"];
type Core<T> = null extends T ? false : undefined extends T ? false : true;

export const core = { product: true, price: true, stock: true, seller: false, reviews: false } satisfies {
  product: Core<Product>;
  price: Core<Product["price"]>;
  stock: Core<Product["stock"]>;
  seller: Core<Product["seller"]>;
  reviews: Core<Product["reviews"]>;
};
