// Command gateway is mainstay with one addition: it serves its goroutines' stacks
// at the address in STACKS, so that a test can wait until a write has reached a step.
package main

import (
	"context"
	"log"
	"net/http"
	"net/http/pprof"
	"os"

	"github.com/mainstay/mainstay/cli"
)

func main() {
	if address := os.Getenv("STACKS"); address != "" {
		go func() { log.Fatal(http.ListenAndServe(address, pprof.Handler("goroutine"))) }()
	}
	os.Exit(cli.Run(context.Background(), cli.New(), os.Args[1:]))
}
