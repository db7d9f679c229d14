package services

// The four services whose data the page can do without. All their data is made up.

import (
	"net/http"
	"slices"
	"strconv"
)

type seller struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	City  string `json:"city"`
	Since int    `json:"since"`
}

const lostSeller = "lost"

var sellers = map[string]seller{
	"tinworks": {ID: "tinworks", Name: "Quayside Tinworks", City: "Bergen", Since: 1952},
	"enamel":   {ID: "enamel", Name: "Slipway Enamel", City: "Gdynia", Since: 1978},
	"loft":     {ID: "loft", Name: "Topmast Canvas", City: "Lorient", Since: 2004},
}

func sellerRoutes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /sellers", func(w http.ResponseWriter, r *http.Request) {
		ids := r.URL.Query()["id"]
		if slices.Contains(ids, lostSeller) {
			refuse(w, http.StatusInternalServerError, "nil pointer dereference")
			return
		}
		found := []seller{}
		for _, id := range ids {
			if s, ok := sellers[id]; ok {
				found = append(found, s)
			}
		}
		reply(w, http.StatusOK, found)
	})
	return mux
}

func shippingRoutes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /estimates/{product}", func(w http.ResponseWriter, r *http.Request) {
		if r.PathValue("product") == BrokenProduct {
			<-r.Context().Done()
			return
		}
		reply(w, http.StatusOK, map[string]int{"minDays": 1, "maxDays": 2})
	})
	return mux
}

type review struct {
	Stars int    `json:"stars"`
	Title string `json:"title"`
	Body  string `json:"body"`
}

var reviews = map[string][]review{
	"lantern": {
		{5, "Stayed lit all night", "The wind took the awning and left the flame alone."},
		{5, "Warm, steady light", "Enough to read by, and the wick is easy to trim."},
		{4, "Heavier than it looks", "Good on a table, less so in a rucksack."},
	},
	"kettle": {
		{5, "Pours without a drip", "Even with the floor at twenty degrees."},
		{4, "Mind the handle", "The wood stays cool, but the steel beside it does not."},
	},
	"mug": {
		{5, "The right size", "Holds a proper coffee, and warms both hands."},
		{4, "Chipped, and better for it", "Dropped on the quay twice and still in service."},
	},
	"flask": {
		{5, "Still too hot at six", "Filled at midnight, and it needed blowing on."},
		{4, "Narrow neck", "Fine for tea. Soup takes patience."},
	},
	"tote": {
		{5, "Carries anything", "Firewood on Saturday, groceries on Monday."},
		{5, "Softens with use", "Stiff for a week, then just right."},
	},
	BrokenProduct: {{4, "Handsome", "It has yet to agree with the map."}},
}

func reviewRoutes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /reviews", func(w http.ResponseWriter, r *http.Request) {
		items := reviews[r.URL.Query().Get("product")]
		if limit, err := strconv.Atoi(r.URL.Query().Get("limit")); err == nil {
			items = items[:max(0, min(limit, len(items)))]
		}
		reply(w, http.StatusOK, map[string][]review{"items": items})
	})
	return mux
}

type similarity struct {
	ProductID string  `json:"productId"`
	Score     float64 `json:"score"`
}

var popular = []similarity{{"lantern", 0.9}, {"tote", 0.7}, {"kettle", 0.65}, {"flask", 0.6}, {"mug", 0.5}}

func similarRoutes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /similar", func(w http.ResponseWriter, r *http.Request) {
		reply(w, http.StatusOK, slices.DeleteFunc(slices.Clone(popular), func(s similarity) bool {
			return s.ProductID == r.URL.Query().Get("product")
		}))
	})
	return mux
}
