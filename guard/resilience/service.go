package resilience

import (
	"sync/atomic"

	"github.com/mainstay/mainstay/internal/config"
)

// service is the protections of one service under one version of its settings.
type service struct {
	name     string
	settings *config.Service

	core, nonCore class
	bulkhead      *bulkhead
	shares        *shares
	shedder       *shedder
}

// class is the protections that a service has twice: for its core calls, and for its non-core ones.
type class struct {
	breakers *breakers
	budget   *budget
}

// newService takes over each protection of old, which may be nil, whose settings are unchanged.
func (g *Guard) newService(name string, settings *config.Service, old *service) *service {
	log, isAlive := g.log.With("service", name), new(atomic.Bool)
	s := &service{
		name:     name,
		settings: settings,
		core:     class{newBreakers(settings.Breaker, g.answered, isAlive, log.With("core", true)), newBudget()},
		nonCore:  class{newBreakers(settings.Breaker, g.answered, isAlive, log.With("core", false)), newBudget()},
		bulkhead: newBulkhead(settings.MaxConcurrent),
		shares:   &shares{size: settings.MaxConcurrent, holders: map[holderKey]*holder{}},
		shedder:  newShedder(g.deadline, log),
	}
	if old == nil {
		return s
	}
	if settings.Breaker == old.settings.Breaker {
		s.core, s.nonCore = old.core, old.nonCore
	}
	if settings.MaxConcurrent == old.settings.MaxConcurrent {
		s.bulkhead, s.shares = old.bulkhead, old.shares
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
