package gateway

import "github.com/mainstay/mainstay/graph/plan"

// routing tells the planner of a supergraph what is switched off, and which subgraphs are down.
func (g *Gateway) routing(p *project) plan.Routing {
	off, down := g.switches.List(), p.resilience.Down()
	if len(off)+len(down) == 0 {
		return plan.Routing{}
	}
	routing := plan.Routing{Apart: map[string]bool{}, Down: map[string]bool{}}
	for _, s := range off {
		routing.Apart[s.Target], routing.Down[s.Target] = true, true
	}
	for _, name := range down {
		routing.Down[name] = true
	}
	return routing
}
