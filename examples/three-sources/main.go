// Command three-sources runs a REST, a GraphQL and a gRPC service for the gateway to join.
package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/graph-gophers/graphql-go"
	"github.com/graph-gophers/graphql-go/relay"

	"github.com/mainstay/mainstay/internal/protoserve"
	"github.com/mainstay/mainstay/internal/value"
)

func main() {
	without := flag.String("without", "", "a service not to start: catalog, reviews or stock")
	flag.Parse()
	stopped := make(chan error)
	for i, s := range services() {
		if s.name != *without {
			s.server.Addr = fmt.Sprint("127.0.0.1:", 4201+i)
			log.Printf("%s is at %s", s.name, s.server.Addr)
			go func() { stopped <- s.server.ListenAndServe() }()
		}
	}
	log.Fatal(<-stopped)
}

type service struct {
	name   string
	server *http.Server
}

func services() []service {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetUnencryptedHTTP2(true)
	serve := func(handler http.Handler) *http.Server {
		return &http.Server{Handler: handler, Protocols: &protocols, ReadHeaderTimeout: 10 * time.Second}
	}
	return []service{{"catalog", serve(http.HandlerFunc(catalog))}, {"reviews", serve(reviews())}, {"stock", serve(stock())}}
}

type product struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

func catalog(w http.ResponseWriter, r *http.Request) {
	products := []product{{"lantern", "Storm lantern"}, {"torch", "Head torch"}}
	if ids := r.URL.Query()["id"]; ids != nil {
		products = slices.DeleteFunc(products, func(p product) bool { return !slices.Contains(ids, p.ID) })
	}
	_ = json.NewEncoder(w).Encode(products)
}

type review struct {
	Stars        int32
	Text         string
	ComparedWith *graphql.ID
}

type reviewsService struct{ byProduct map[graphql.ID][]review }

type reviewsArgs struct {
	ProductID graphql.ID
	First     int32
}

func (s *reviewsService) Reviews(args reviewsArgs) []review {
	found := s.byProduct[args.ProductID]
	return found[:min(len(found), max(0, int(args.First)))]
}

func reviews() http.Handler {
	return &relay.Handler{Schema: graphql.MustParseSchema(`
		type Query { reviews(productId: ID!, first: Int!): [Review!]! }
		type Review { stars: Int!  text: String!  comparedWith: ID }`,
		&reviewsService{map[graphql.ID][]review{
			"lantern": {{5, "Lights the whole tent.", new(graphql.ID("torch"))}, {3, "Heavy.", nil}},
			"torch":   {{4, "Leaves both hands free.", nil}},
		}}, graphql.UseFieldResolvers())}
}

//go:embed stock.proto
var stockProto string

func stock() http.Handler {
	available := map[string]int{"lantern": 12, "torch": 0}
	server, err := protoserve.New(stockProto, map[string]protoserve.Handler{
		"GetLevels": func(_ context.Context, request value.Value, send func(string) error) error {
			var levels []string
			for _, id := range request.Get("productIds").Items() {
				levels = append(levels, fmt.Sprintf(`{"productId": %s, "available": %d}`, id, available[id.Text()]))
			}
			return send(`{"levels": [` + strings.Join(levels, ",") + `]}`)
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	return server
}
