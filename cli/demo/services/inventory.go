package services

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
)

// shelfSize is what a shelf holds at the start, and again after a restock.
const shelfSize = 24

type stockLevel struct {
	ProductID string `json:"productId"`
	Available int    `json:"available"`
}

type inventory struct {
	mu   sync.Mutex
	sold map[string]int
	// changed is closed and replaced by every sale and restock.
	changed chan struct{}
}

func newInventory() *inventory {
	return &inventory{sold: map[string]int{}, changed: make(chan struct{})}
}

func (inv *inventory) level(productID string) (level stockLevel, changed <-chan struct{}) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return stockLevel{productID, shelfSize - inv.sold[productID]}, inv.changed
}

// sell takes all the lines off the shelves. If a shelf has too few it takes none, and returns that shelf's level.
func (inv *inventory) sell(lines []cartLine) (short stockLevel, ok bool) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	for _, line := range lines {
		if left := shelfSize - inv.sold[line.ProductID]; line.Quantity > left {
			return stockLevel{line.ProductID, left}, false
		}
	}
	for _, line := range lines {
		inv.sold[line.ProductID] += line.Quantity
	}
	inv.announce()
	return stockLevel{}, true
}

func (inv *inventory) restock() {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	clear(inv.sold)
	inv.announce()
}

// announce wakes the streams. Its caller holds mu.
func (inv *inventory) announce() {
	close(inv.changed)
	inv.changed = make(chan struct{})
}

func (inv *inventory) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /stock", func(w http.ResponseWriter, r *http.Request) {
		levels := []stockLevel{}
		for _, id := range r.URL.Query()["product"] {
			level, _ := inv.level(id)
			levels = append(levels, level)
		}
		reply(w, http.StatusOK, levels)
	})
	mux.HandleFunc("GET /stock/{product}/events", inv.stream)
	return mux
}

// stream sends a product's level as server-sent events: now, and after each change.
func (inv *inventory) stream(w http.ResponseWriter, r *http.Request) {
	p, ok := findProduct(r.PathValue("product"))
	if !ok {
		refuse(w, http.StatusNotFound, "There is no such product.")
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	var sent stockLevel
	for {
		level, changed := inv.level(p.ID)
		if level != sent {
			event, _ := json.Marshal(level)
			_, _ = fmt.Fprintf(w, "data: %s\n\n", event)
			_ = http.NewResponseController(w).Flush()
			sent = level
		}
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}
}
