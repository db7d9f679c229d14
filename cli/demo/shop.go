package demo

import (
	"embed"
	"encoding/json"
	"net/http"

	"github.com/mainstay/mainstay/cli/demo/services"
)

const shopPath = "/shop/"

//go:embed shop
var pages embed.FS

// backstage is what the page's panel shows.
type backstage struct {
	Services  []serviceCondition `json:"services"`
	Ledger    services.Ledger    `json:"ledger"`
	Dashboard string             `json:"dashboard"`
}

type serviceCondition struct {
	Name      string             `json:"name"`
	Condition services.Condition `json:"condition"`
}

// shop serves the page's files, its visitors' tokens, and the API by which its panel controls the services directly.
func (d *Demo) shop() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET "+shopPath, http.FileServerFS(pages))
	mux.HandleFunc("POST "+shopPath+"guest", d.signInGuest)
	mux.HandleFunc("GET "+shopPath+"backstage", d.serveBackstage)
	mux.HandleFunc("POST "+shopPath+"backstage/restock", d.restock)
	mux.HandleFunc("PUT "+shopPath+"backstage/{service}/{condition}", d.setCondition)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

func (d *Demo) serveBackstage(w http.ResponseWriter, _ *http.Request) {
	view := backstage{Ledger: d.Backend.Ledger(), Dashboard: d.Dashboard}
	for _, service := range d.Backend.Services {
		view.Services = append(view.Services, serviceCondition{service.Name, service.Condition()})
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(view) // fails only when the browser has gone
}

func (d *Demo) setCondition(w http.ResponseWriter, r *http.Request) {
	service := d.Backend.Service(r.PathValue("service"))
	if service == nil {
		http.Error(w, "There is no such service.", http.StatusNotFound)
		return
	}
	if err := service.SetCondition(services.Condition(r.PathValue("condition"))); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func (d *Demo) restock(w http.ResponseWriter, _ *http.Request) {
	d.Backend.Restock()
	w.WriteHeader(http.StatusNoContent)
}
