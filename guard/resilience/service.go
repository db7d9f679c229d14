package resilience

import "github.com/mainstay/mainstay/internal/config"

// service is the protections of one service under one version of its settings.
type service struct {
	name     string
	settings *config.Service

	core, nonCore class
	bulkhead      *bulkhead
	shedder       *shedder
}

// class is the protections that a service has twice: for its core calls, and for its non-core ones.
type class struct {
	breaker *breaker
	budget  *budget
}

// newService takes over each protection of old, which may be nil, whose settings are unchanged.
func (g *Guard) newService(name string, settings *config.Service, old *service) *service {
	log := g.log.With("service", name)
	s := &service{
		name:     name,
		settings: settings,
		core:     class{newBreaker(settings.Breaker, log.With("core", true)), newBudget()},
		nonCore:  class{newBreaker(settings.Breaker, log.With("core", false)), newBudget()},
		bulkhead: newBulkhead(settings.MaxConcurrent),
		shedder:  newShedder(g.deadline, log),
	}
	if old == nil {
		return s
	}
	if settings.Breaker == old.settings.Breaker {
		s.core, s.nonCore = old.core, old.nonCore
	}
	if settings.MaxConcurrent == old.settings.MaxConcurrent {
		s.bulkhead = old.bulkhead
	}
	if g.deadline == old.shedder.deadline {
		s.shedder = old.shedder
	}
	return s
}

func (s *service) class(core bool) class {
	if core {
		return s.core
	}
	return s.nonCore
}
