import { showPanel } from "./panel.js";
import { ProductPage } from "./product.js";

const page = new ProductPage(new URLSearchParams(location.search).get("product") || "lantern");

page.show();
showPanel(() => page.show());
