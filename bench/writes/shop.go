package writes

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

const orderJSON = `{"id":"1042","item":"mug","quantity":1,"total":1800,"currency":"USD","status":"placed"}`

// shop is the service, and the client of the gateways. Both are on fasthttp, to leave the cores to what is measured.
type shop struct {
	url    string
	orders atomic.Int64
	// callbacks has the URL of each job that was started.
	callbacks chan string
	listener  net.Listener
	client    fasthttp.Client
}

func startShop(waiters int) (*shop, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &shop{url: "http://" + listener.Addr().String(), callbacks: make(chan string, waiters+1), listener: listener}
	s.client.MaxConnsPerHost, s.client.MaxIdemponentCallAttempts = waiters+1000, 1
	go func() { _ = fasthttp.Serve(listener, s.serve) }() // it returns when the listener is closed
	return s, nil
}

func (s *shop) serve(ctx *fasthttp.RequestCtx) {
	if string(ctx.Path()) == "/orders" {
		s.orders.Add(1)
		ctx.SetBodyString(orderJSON)
		return
	}
	var url string
	if err := json.Unmarshal(ctx.PostBody(), &url); err != nil {
		ctx.SetStatusCode(fasthttp.StatusBadRequest)
		return
	}
	s.callbacks <- url
	ctx.SetStatusCode(fasthttp.StatusAccepted)
}

func (s *shop) close() {
	_ = s.listener.Close()
	s.client.CloseIdleConnections()
}

// post sends a body, with an idempotency key unless that is "", and checks the answer.
func (s *shop) post(url string, body []byte, key, want string) error {
	req, res := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(req)
	defer fasthttp.ReleaseResponse(res)
	req.SetRequestURI(url)
	req.Header.SetMethod(fasthttp.MethodPost)
	req.Header.SetContentType("application/json")
	req.Header.Set("Authorization", "Bearer benchmark")
	if key != "" {
		req.Header.Set("Idempotency-Key", key)
	}
	req.SetBodyRaw(body)
	if err := s.client.DoTimeout(req, res, 5*time.Minute); err != nil {
		return err
	}
	if string(bytes.TrimSpace(res.Body())) != want {
		return fmt.Errorf("got %d %.300s, want %s", res.StatusCode(), res.Body(), want)
	}
	return nil
}
