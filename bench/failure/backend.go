package failure

import (
	"fmt"
	"io"
	"net/http"
	"path"

	"github.com/mainstay/mainstay/bench/harness"
	"github.com/mainstay/mainstay/bench/hotels"
)

// backend is two services, and the gateways that can stand before them.
type backend struct {
	contenders []harness.Contender
	// catalog serves a page's core data, and social its non-core data.
	catalog, social endpoint
}

// endpoint says where a service listens, and what it answers when it is healthy.
type endpoint struct {
	address string
	body    func(*http.Request) ([]byte, error)
}

// shop is two REST services, which answer GET /anything/ID with {"id": ID}.
func shop() backend {
	echo := func(r *http.Request) ([]byte, error) {
		return fmt.Appendf(nil, `{"id":%s}`, path.Base(r.URL.Path)), nil
	}
	return backend{
		contenders: []harness.Contender{
			harness.Mainstay("bench/failure/mainstay/mainstay.yaml"),
			harness.Tailcall("bench/peers/tailcall/shop.graphql"),
			harness.Mercurius("bench/peers/mercurius/shop.js"),
		},
		catalog: endpoint{"127.0.0.1:4001", echo},
		social:  endpoint{"127.0.0.1:4002", echo},
	}
}

// federated is the two subgraphs that a hotel's page needs.
func federated(graph *hotels.Graph) backend {
	byName := map[string]endpoint{}
	for _, subgraph := range graph.Subgraphs {
		origin := harness.NewMemo(subgraph.Origin)
		byName[subgraph.Name] = endpoint{subgraph.Address, func(r *http.Request) ([]byte, error) {
			request, err := io.ReadAll(r.Body)
			if err != nil {
				return nil, err
			}
			return origin.Answer(r.Context(), request, r.Header.Get("Authorization"))
		}}
	}
	return backend{contenders: graph.Routers(), catalog: byName["hotels"], social: byName["pricing"]}
}
