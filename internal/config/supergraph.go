package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/supergraph"
)

// addSubgraphs makes each subgraph a service of its name, at the supergraph's URL unless the settings give another.
func (l *loader) addSubgraphs() {
	c := l.cfg
	if !c.Sets("schema") {
		c.Schema = nil
	}
	if strings.Contains(c.Supergraph, "://") {
		l.fail("supergraph", "Download it, as with `rover supergraph fetch`, and name the file.", "is a URL, and must be a file")
	}
	c.Supergraph = c.abs(c.Supergraph)
	file, _ := supergraph.Read(c.Supergraph) // loading the schema reports its mistakes
	if file == nil {
		maps.DeleteFunc(c.Services, func(_ string, s *Service) bool { return s.URL == nil })
		return
	}
	if c.Services == nil {
		c.Services = map[string]*Service{}
	}
	var names []string
	for _, subgraph := range file.Subgraphs {
		service := cmp.Or(c.Services[subgraph.Name], DefaultService(subgraph.Name))
		if service.URL == nil && subgraph.URL != "" {
			service.URL = []string{subgraph.URL}
		}
		c.Services[subgraph.Name], service.isSubgraph, names = service, true, append(names, subgraph.Name)
	}
	for name, service := range c.Services {
		if !service.isSubgraph && service.URL == nil {
			l.fail(join("services", name), problem.DidYouMean(name, slices.Values(names), "Remove it, or give it a url."),
				"is not a subgraph of the supergraph, and has no url")
			delete(c.Services, name)
		}
	}
}
