// Package hotels is the federated graph behind the workloads: made-up hotels, guests
// and stays, the same on every run, in four subgraphs that Apollo's library serves.
package hotels

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/mainstay/mainstay/bench/harness"
)

// Data is everything that the subgraphs hold.
type Data struct {
	Hotels []Hotel `json:"hotels"`
	Guests []Guest `json:"guests"`
	Stays  []Stay  `json:"stays"`
}

// Hotel has three stays.
type Hotel struct {
	ID    int    `json:"id"`
	Name  string `json:"name"`
	City  string `json:"city"`
	Rate  int    `json:"rate"`
	Rooms int    `json:"rooms"`
}

// Guest has two stays.
type Guest struct {
	ID     int    `json:"id"`
	Name   string `json:"name"`
	Handle string `json:"handle"`
}

// Stay joins a guest to a hotel.
type Stay struct {
	ID      int    `json:"id"`
	GuestID int    `json:"guestId"`
	HotelID int    `json:"hotelId"`
	Note    string `json:"note"`
}

// New returns the data.
func New() *Data {
	const hotels, guests, stays = 12, 18, 36
	d := &Data{}
	for id := 1; id <= hotels; id++ {
		d.Hotels = append(d.Hotels, Hotel{id, fmt.Sprint("Harbour House ", id), fmt.Sprint("Port ", id%5), 80 + 7*id, 20 + id})
	}
	for id := 1; id <= guests; id++ {
		d.Guests = append(d.Guests, Guest{id, fmt.Sprint("Guest number ", id), fmt.Sprint("guest", id)})
	}
	for i := range stays {
		note := strings.Repeat("A quiet room with a view. ", 2+i%3)
		d.Stays = append(d.Stays, Stay{i + 1, 1 + i/2, 1 + 5*i%hotels, note})
	}
	return d
}

// Subgraph is one of the four.
type Subgraph struct {
	Name string
	// Address is where the routers call it. The benchmark listens there, and has Origin answer.
	Address, Origin string
}

// Graph is the running subgraphs.
type Graph struct {
	Subgraphs []Subgraph
	// supergraph is the path of the composed schema.
	supergraph string
}

// Serve starts the subgraphs on the load's core, and composes them.
func Serve(ctx context.Context, lab *harness.Lab, data *Data) (*Graph, error) {
	const port = 4010
	text, err := json.Marshal(data)
	if err != nil {
		return nil, err
	}
	dataFile := filepath.Join(lab.Temp, "hotels.json")
	if err := os.WriteFile(dataFile, text, 0o644); err != nil {
		return nil, err
	}
	g := &Graph{supergraph: filepath.Join(lab.Temp, "supergraph.graphql")}
	args := []string{"node", lab.Path("bench/peers/subgraphs/hotels.js"), dataFile}
	for i, name := range []string{"hotels", "guests", "stays", "pricing"} { // in the order of grafbase.toml's ports
		s := Subgraph{name, fmt.Sprint("127.0.0.1:", port+1+i), fmt.Sprintf("http://127.0.0.1:%d/%s", port, name)}
		g.Subgraphs, args = append(g.Subgraphs, s), append(args, fmt.Sprintf("%s=http://%s/graphql", name, s.Address))
	}
	env := []string{fmt.Sprint("PORT=", port), "SUPERGRAPH=" + g.supergraph, "NODE_ENV=production"}
	_, err = lab.Start(ctx, harness.Program{Name: "the subgraphs", Args: args, Env: env, Cores: harness.LoadCore, Port: port})
	return g, err
}

// Routers returns the contenders, each set up to serve the graph and to forward the Authorization header.
func (g *Graph) Routers() []harness.Contender {
	return []harness.Contender{
		harness.Mainstay("bench/hotels/mainstay.yaml", "SUPERGRAPH="+g.supergraph),
		harness.Grafbase("bench/peers/routers/grafbase.toml"),
		harness.HiveGateway("bench/peers/routers/hive.config.js", g.supergraph),
	}
}
