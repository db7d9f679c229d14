package main

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/mainstay/mainstay/gateway"
)

// backend is all that stands behind the router. Each subgraph is a gateway of its own, at /NAME/graphql.
type backend struct {
	http.ServeMux
	subgraphs []*gateway.Gateway
}

func newBackend() (*backend, error) {
	b := &backend{}
	b.HandleFunc("GET /rest/products", products)
	b.HandleFunc("GET /rest/reviews", reviews)
	for _, name := range []string{"products", "reviews", "shipping"} {
		subgraph, err := gateway.New(filepath.Join("subgraphs", name, "mainstay.yaml"))
		if err != nil {
			return nil, errors.Join(err, b.Close())
		}
		b.subgraphs = append(b.subgraphs, subgraph)

		var hangs atomic.Bool
		b.HandleFunc("POST /"+name+"/hang", func(http.ResponseWriter, *http.Request) { hangs.Store(true) })
		b.HandleFunc("POST /"+name+"/mend", func(http.ResponseWriter, *http.Request) { hangs.Store(false) })
		b.HandleFunc("/"+name+"/graphql", func(w http.ResponseWriter, r *http.Request) {
			if hangs.Load() {
				_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice that the caller has left
				<-r.Context().Done()
				return
			}
			http.StripPrefix("/"+name, subgraph).ServeHTTP(w, r)
		})
	}
	return b, nil
}

func (b *backend) Close() (err error) {
	for _, subgraph := range b.subgraphs {
		err = errors.Join(err, subgraph.Close())
	}
	return err
}

type product struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Grams int    `json:"grams"`
}

func products(w http.ResponseWriter, r *http.Request) {
	all := []product{{"lantern", "Storm lantern", 900}, {"torch", "Head torch", 80}}
	if ids := r.URL.Query()["id"]; ids != nil {
		all = slices.DeleteFunc(all, func(p product) bool { return !slices.Contains(ids, p.ID) })
	}
	_ = json.NewEncoder(w).Encode(all)
}

type review struct {
	Product string `json:"product"`
	Stars   int    `json:"stars"`
	Text    string `json:"text"`
	Rival   string `json:"rival,omitempty"`
}

func reviews(w http.ResponseWriter, r *http.Request) {
	all := []review{{"lantern", 5, "Lights the whole tent.", "torch"}, {"torch", 4, "Leaves both hands free.", ""}}
	ids := r.URL.Query()["product"]
	_ = json.NewEncoder(w).Encode(slices.DeleteFunc(all, func(r review) bool { return !slices.Contains(ids, r.Product) }))
}
