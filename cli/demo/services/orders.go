package services

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	maxCarts         = 10_000
	maxQuantity      = 99
	firstOrderNumber = 1001
)

type cart struct {
	ID      string     `json:"id"`
	Version int        `json:"version"`
	Lines   []cartLine `json:"lines"`
}

type cartLine struct {
	ProductID string `json:"productId"`
	Quantity  int    `json:"quantity"`
}

type orders struct {
	stock  *inventory
	placed atomic.Int64
	buyers sync.Map // order number → buyer
	// editing makes a version check and its write one step.
	editing sync.Mutex
	carts   *lru.Cache[string, cart]
}

func newOrders(stock *inventory) *orders {
	carts, _ := lru.New[string, cart](maxCarts) // fails only for a size below 1
	return &orders{stock: stock, carts: carts}
}

func (o *orders) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /carts", func(w http.ResponseWriter, _ *http.Request) {
		c := cart{ID: rand.Text(), Version: 1, Lines: []cartLine{}}
		o.carts.Add(c.ID, c)
		reply(w, http.StatusCreated, c)
	})
	mux.HandleFunc("GET /carts/{id}", func(w http.ResponseWriter, r *http.Request) {
		if c, ok := o.cart(w, r.PathValue("id")); ok {
			reply(w, http.StatusOK, c)
		}
	})
	mux.HandleFunc("PUT /carts/{id}/lines/{product}", o.setLine)
	mux.HandleFunc("POST /orders", o.place)
	return mux
}

// cart finds a cart, or else refuses the request.
func (o *orders) cart(w http.ResponseWriter, id string) (cart, bool) {
	c, ok := o.carts.Get(id)
	if !ok {
		refuse(w, http.StatusNotFound, "There is no such cart.")
	}
	return c, ok
}

func (o *orders) setLine(w http.ResponseWriter, r *http.Request) {
	line, ok := receive[cartLine](w, r)
	if !ok {
		return
	}
	line.ProductID = r.PathValue("product")
	if _, known := findProduct(line.ProductID); !known || line.Quantity < 0 || line.Quantity > maxQuantity {
		refuse(w, http.StatusUnprocessableEntity, "A cart holds up to 99 of each product in the catalog.")
		return
	}
	o.editing.Lock()
	defer o.editing.Unlock()
	c, ok := o.cart(w, r.PathValue("id"))
	if !ok {
		return
	}
	if r.Header.Get("If-Match") != strconv.Quote(strconv.Itoa(c.Version)) {
		refuse(w, http.StatusPreconditionFailed, "The cart has changed.")
		return
	}
	c.Version++
	c.Lines = slices.DeleteFunc(slices.Clone(c.Lines), func(l cartLine) bool { return l.ProductID == line.ProductID })
	if line.Quantity > 0 {
		c.Lines = append(c.Lines, line)
	}
	o.carts.Add(c.ID, c)
	reply(w, http.StatusOK, c)
}

// place makes a new order every time that it is asked to, as a careless service would.
func (o *orders) place(w http.ResponseWriter, r *http.Request) {
	order, ok := receive[struct {
		CartID  string `json:"cartId"`
		Version int    `json:"version"`
		Buyer   string `json:"buyer"`
	}](w, r)
	if !ok {
		return
	}
	c, ok := o.cart(w, order.CartID)
	switch {
	case !ok:
	case c.Version != order.Version:
		refuse(w, http.StatusConflict, "The cart has changed.")
	case len(c.Lines) == 0:
		refuse(w, http.StatusUnprocessableEntity, "The cart is empty.")
	default:
		o.sell(w, c, order.Buyer)
	}
}

func (o *orders) sell(w http.ResponseWriter, c cart, buyer string) {
	if short, ok := o.stock.sell(c.Lines); !ok {
		message := fmt.Sprintf("We have only %d left.", short.Available)
		if short.Available == 0 {
			message = "It has sold out."
		}
		reply(w, http.StatusConflict, map[string]string{"code": "OUT_OF_STOCK", "message": message})
		return
	}
	number := strconv.FormatInt(firstOrderNumber+o.placed.Add(1)-1, 10)
	o.buyers.Store(number, buyer)
	reply(w, http.StatusCreated, map[string]string{"number": number})
}

func (o *orders) belongsTo(number, buyer string) bool {
	owner, ok := o.buyers.Load(number)
	return ok && owner == buyer
}
