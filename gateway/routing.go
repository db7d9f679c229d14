package gateway

import "github.com/mainstay/mainstay/graph/plan"

// routing tells the planner of a supergraph what is switched off.
func (g *Gateway) routing() (routing plan.Routing) {
	for _, off := range g.switches.List() {
		if routing.Apart == nil {
			routing.Apart, routing.Down = map[string]bool{}, map[string]bool{}
		}
		routing.Apart[off.Target], routing.Down[off.Target] = true, true
	}
	return routing
}
