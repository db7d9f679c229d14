package gateway_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"

	"github.com/mainstay/mainstay/cli/demo/services"
	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/resolvers/storefront"
)

// A program mounts the gateway among its own routes, with the resolvers that it generated.
func ExampleWithResolvers() {
	shop, err := services.Start() // stands in for your services
	if err != nil {
		log.Fatal(err)
	}
	defer shop.Close()

	gw, err := gateway.New("../mainstay.yaml",
		gateway.WithResolvers(storefront.Bindings()),
		gateway.WithEnv(func(name string) (string, bool) {
			setting, ok := shop.Env()[name]
			return setting, ok
		}))
	if err != nil {
		log.Panic(err)
	}
	defer gw.Close()

	mux := http.NewServeMux()
	mux.Handle("/api/", http.StripPrefix("/api", gw))
	server := httptest.NewServer(mux)
	defer server.Close()

	query := `{ product(id: "kettle") { name recommendations(limit: 1) { name } } }`
	response, err := http.Get(server.URL + "/api/graphql?query=" + url.QueryEscape(query))
	if err != nil {
		log.Panic(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	fmt.Printf("%s\n", body)
	// Output: {"data":{"product":{"name":"Galley Kettle","recommendations":[{"name":"Storm Lantern"}]}}}
}
