// Mainstay serves the in-memory blog, with the settings file that its argument names.
package main

//go:generate go tool generate

import (
	"context"
	"log"
	"os"

	"github.com/mainstay/mainstay/bench/peers/inmemory/blog"
	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/gateway/gcpace"
)

type root struct{ blog *blog.Blog }

func (r root) Query() QueryResolver { return r.blog }
func (r root) Post() PostResolver   { return r.blog }

func main() {
	gw, err := gateway.New(os.Args[1], gateway.WithResolvers(NewExecutableSchema(Config{Resolvers: root{blog.New()}})))
	if err != nil {
		log.Fatal(err)
	}
	go gcpace.Run(context.Background())
	log.Fatal(gw.Serve(context.Background()))
}
