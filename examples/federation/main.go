// Command federation runs a router, the three subgraphs of its supergraph, and the REST service behind them.
package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"log"
	"net/http"
	"os"
	"os/signal"
	"time"

	"github.com/mainstay/mainstay/gateway"
)

//go:embed page.graphql
var page string

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() (err error) {
	b, err := newBackend()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Close()) }()
	router, err := gateway.New("mainstay.yaml", gateway.Dev(), gateway.WithOpeningQuery(page))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, router.Close()) }()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	failed := make(chan error, 1)
	go func() {
		failed <- (&http.Server{Addr: "127.0.0.1:4301", Handler: b, ReadHeaderTimeout: 10 * time.Second}).ListenAndServe()
		stop()
	}()
	err = router.Serve(ctx)
	select {
	case backendErr := <-failed:
		return cmp.Or(err, backendErr)
	default:
		return err
	}
}
