package services

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"
)

// clearingTime is how long the provider takes to charge a card.
const clearingTime = 700 * time.Millisecond

// payments is a provider that accepts a charge at once and calls back with its receipt.
type payments struct {
	orders  *orders
	charged atomic.Int64
	// open lasts until close, which drops the callbacks that are still due.
	open  context.Context
	close context.CancelFunc
}

func newPayments(o *orders) *payments {
	p := &payments{orders: o}
	p.open, p.close = context.WithCancel(context.Background())
	return p
}

func (p *payments) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /charges", p.charge)
	return mux
}

// charge takes the money every time that it is asked to, as a careless provider would.
func (p *payments) charge(w http.ResponseWriter, r *http.Request) {
	charge, ok := receive[struct {
		Order    string `json:"order"`
		Buyer    string `json:"buyer"`
		Callback string `json:"callback"`
	}](w, r)
	if !ok {
		return
	}
	if !p.orders.belongsTo(charge.Order, charge.Buyer) {
		refuse(w, http.StatusNotFound, "There is no such order.")
		return
	}
	reference := fmt.Sprintf("PAY-%04d", p.charged.Add(1))
	time.AfterFunc(clearingTime, func() { p.callBack(charge.Callback, reference) })
	w.WriteHeader(http.StatusAccepted)
}

func (p *payments) callBack(url, reference string) {
	receipt, _ := json.Marshal(map[string]string{"reference": reference})
	request, err := http.NewRequestWithContext(p.open, http.MethodPost, url, bytes.NewReader(receipt)) //nolint:gosec // calling back is this service's job
	if err != nil {
		return
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	if response, err := http.DefaultClient.Do(request); err == nil { //nolint:gosec // as above
		_ = response.Body.Close()
	}
}
