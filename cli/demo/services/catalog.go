package services

import (
	"net/http"
	"slices"
)

// BrokenProduct is a product for which the sellers service always fails and the
// shipping service always hangs, so that there is a degraded page to look at.
// The catalog has it, and leaves it off its list.
const BrokenProduct = "compass"

type product struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Category    string `json:"category"`
	Description string `json:"description"`
	Image       string `json:"image"`
	Price       int    `json:"price"`
	SellerID    string `json:"sellerId"`
}

var products = []product{
	{
		ID: "lantern", Name: "Storm Lantern", Category: "Light", Price: 6400, Image: "art/lantern.svg", SellerID: "tinworks",
		Description: "Pressed steel and a thick glass globe. It burns for twenty hours on one filling, and stays lit in a gale.",
	},
	{
		ID: "kettle", Name: "Galley Kettle", Category: "Kitchen", Price: 4800, Image: "art/kettle.svg", SellerID: "enamel",
		Description: "Two litres of enamelled steel on a wide base that holds its place when the stove does not.",
	},
	{
		ID: "mug", Name: "Enamel Mug", Category: "Kitchen", Price: 1600, Image: "art/mug.svg", SellerID: "enamel",
		Description: "Fired twice, with a rolled rim. It goes on the coals, and every chip tells where it has been.",
	},
	{
		ID: "flask", Name: "Night Watch Flask", Category: "Kitchen", Price: 3800, Image: "art/flask.svg", SellerID: "tinworks",
		Description: "Double-walled, with a cup for a lid. What was hot at midnight is still hot at dawn.",
	},
	{
		ID: "tote", Name: "Sailcloth Tote", Category: "Bags", Price: 5200, Image: "art/tote.svg", SellerID: "loft",
		Description: "Heavy canvas, rope handles and a double bottom. It stands up by itself, full or empty.",
	},
	{
		ID: BrokenProduct, Name: "Brass Compass", Category: "Navigation", Price: 8900, Image: "art/compass.svg", SellerID: lostSeller,
		Description: "It always points to trouble: asking for its seller fails, and asking for its delivery time hangs.",
	},
}

func findProduct(id string) (product, bool) {
	i := slices.IndexFunc(products, func(p product) bool { return p.ID == id })
	if i < 0 {
		return product{}, false
	}
	return products[i], true
}

func productsWhere(keep func(product) bool) []product {
	return slices.DeleteFunc(slices.Clone(products), func(p product) bool { return !keep(p) })
}

func catalogRoutes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /products", func(w http.ResponseWriter, r *http.Request) {
		ids := r.URL.Query()["id"]
		reply(w, http.StatusOK, productsWhere(func(p product) bool {
			return slices.Contains(ids, p.ID) || ids == nil && p.ID != BrokenProduct
		}))
	})
	mux.HandleFunc("GET /products/{id}", func(w http.ResponseWriter, r *http.Request) {
		if p, ok := findProduct(r.PathValue("id")); ok {
			reply(w, http.StatusOK, p)
			return
		}
		refuse(w, http.StatusNotFound, "There is no such product.")
	})
	return mux
}
