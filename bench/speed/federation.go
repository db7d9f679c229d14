package speed

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/mainstay/mainstay/bench/harness"
	"github.com/mainstay/mainstay/bench/hotels"
)

const smallQuery = `{ hotel(id: 1) { id name available } }`

// deepQuery has seven levels. quote needs @requires, and the guests beneath topHotels are served by @provides.
const deepQuery = `
fragment hotel on Hotel { id name city rate available quote }
fragment guest on Guest { id handle name }
fragment stay on Stay { id note }
{
  guests { ...guest stays { ...stay hotel { ...hotel stays { ...stay guest { ...guest stays { ...stay hotel { ...hotel } } } } } } }
  topHotels { ...hotel stays { ...stay guest { id handle stays { ...stay hotel { ...hotel } } } } }
}`

const deepAnswer = `. as $all
| def hotel: {id, name, city, rate, available: (.id % 3 != 0), quote: (.rate + .rooms)};
  def guest: {id, handle, name};
  def stays(of; more): .id as $id | {stays: [$all.stays[] | select(of == $id) | {id, note} + more]};
  def hotelOf(f): {hotel: ($all.hotels[.hotelId - 1] | f)};
  def guestOf(f): {guest: ($all.guests[.guestId - 1] | f)};
  def visited: stays(.guestId; hotelOf(hotel));
{
  guests: [.guests[] | guest + stays(.guestId; hotelOf(hotel + stays(.hotelId; guestOf(guest + visited))))],
  topHotels: [.hotels[:5][] | hotel + stays(.hotelId; guestOf({id, handle} + visited))]
}`

// federatedWorkloads has routers serve a supergraph. Each makes as many calls as its own plan needs.
func federatedWorkloads(ctx context.Context, f *fixture) ([]harness.Workload, error) {
	data := hotels.New()
	tree, err := asTree(data)
	if err != nil {
		return nil, err
	}
	graph, err := hotels.Serve(ctx, f.lab, data)
	if err != nil {
		return nil, err
	}
	var calls atomic.Int64
	for _, subgraph := range graph.Subgraphs {
		if err := serveMemo(ctx, subgraph.Address, subgraph.Origin, &calls); err != nil {
			return nil, err
		}
	}
	workload := func(name, query, want string) harness.Workload {
		return harness.Workload{
			Name: name, Contenders: graph.Routers(), Query: query, Check: harness.Answers(runJQ(want, tree)),
			CallCount: func() (int64, error) { return calls.Load(), nil }, Charted: true,
		}
	}
	return []harness.Workload{
		workload("federated-small", smallQuery, `{hotel: (.hotels[0] | {id, name, available: true})}`),
		workload("federated-deep", deepQuery, deepAnswer),
	}, nil
}

// coldFederated is federated-deep under a new name each time, so that it is parsed, validated and planned anew.
func coldFederated(ctx context.Context, f *fixture) ([]harness.Workload, error) {
	workloads, err := federatedWorkloads(ctx, f)
	if err != nil {
		return nil, err
	}
	cold := workloads[len(workloads)-1]
	cold.Name = "federated-cold"
	cold.Vary = func(query string, n int64) string {
		return strings.Replace(query, "\n{", fmt.Sprintf("\nquery Deep%d {", n), 1)
	}
	return []harness.Workload{cold}, nil
}
