// Command spring-shop is a service in the style of many Spring applications: it
// answers everything with HTTP 200 and {code, message, data}.
package main

import (
	"encoding/json"
	"log"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

func main() {
	server := &http.Server{Addr: "127.0.0.1:4100", Handler: newShop(), ReadHeaderTimeout: 10 * time.Second}
	log.Printf("the shop is at http://%s/api", server.Addr)
	log.Fatal(server.ListenAndServe())
}

type result struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    any    `json:"data"`
}

func success(data any) result { return result{http.StatusOK, "success", data} }

type product struct {
	ID    int64  `json:"id"`
	Name  string `json:"name"`
	Stock int    `json:"stock"`
}

type order struct {
	OrderNumber string `json:"orderNumber"`
	ProductID   string `json:"productId"`
	Quantity    int    `json:"quantity"`
}

type shop struct{ products []product }

func newShop() http.Handler {
	s := &shop{[]product{{1803241592653589793, "Lantern", 5}, {1803241592653589794, "Kettle", 2}}}
	var mu sync.Mutex
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(*http.Request) result{
		"GET /api/products":      s.search,
		"GET /api/products/{id}": s.product,
		"POST /api/orders":       s.order,
		"GET /api/promotions": func(*http.Request) result {
			return result{Code: http.StatusInternalServerError, Message: "java.lang.NullPointerException"}
		},
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(handle(r))
		})
	}
	return mux
}

func (s *shop) find(id string) *product {
	if at := slices.IndexFunc(s.products, func(p product) bool { return strconv.FormatInt(p.ID, 10) == id }); at >= 0 {
		return &s.products[at]
	}
	return nil
}

func (s *shop) search(r *http.Request) result {
	found := slices.DeleteFunc(slices.Clone(s.products), func(p product) bool { return !strings.Contains(p.Name, r.FormValue("keyword")) })
	return success(map[string]any{"total": len(found), "list": found})
}

func (s *shop) product(r *http.Request) result {
	if p := s.find(r.PathValue("id")); p != nil {
		return success(p)
	}
	return result{Code: http.StatusNotFound, Message: "No such product."}
}

func (s *shop) order(r *http.Request) result {
	var o order
	err := json.NewDecoder(r.Body).Decode(&o)
	switch p := s.find(o.ProductID); {
	case r.Header.Get("Authorization") == "":
		return result{Code: http.StatusUnauthorized, Message: "Sign in to order."}
	case err != nil || p == nil || o.Quantity < 1:
		return result{Code: http.StatusBadRequest, Message: "That cannot be ordered."}
	case o.Quantity > p.Stock:
		return result{Code: http.StatusConflict, Message: "Only " + strconv.Itoa(p.Stock) + " left."}
	default:
		p.Stock -= o.Quantity
		return success(o)
	}
}
