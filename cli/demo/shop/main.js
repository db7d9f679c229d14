import { offer } from "./checkout.js";
import { showPanel } from "./panel.js";
import { showProduct } from "./product.js";

const productId = new URLSearchParams(location.search).get("product") ?? "lantern";

showProduct(productId);
showPanel(() => showProduct(productId));
offer(productId);
