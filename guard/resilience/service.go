package resilience

import (
	"log/slog"
	"time"

	"github.com/mainstay/mainstay/internal/config"
)

// service is the protections of one service under one version of its settings.
type service struct {
	name     string
	settings *config.Service

	core, nonCore lane
	bulkhead      *bulkhead
	shedder       *shedder
}

// lane is what core and non-core calls never share.
type lane struct {
	breaker *breaker
	budget  *budget
}

func newService(name string, settings *config.Service, deadline time.Duration, log *slog.Logger) *service {
	return &service{
		name:     name,
		settings: settings,
		core:     lane{newBreaker(settings.Breaker, log.With("core", true)), newBudget()},
		nonCore:  lane{newBreaker(settings.Breaker, log.With("core", false)), newBudget()},
		bulkhead: newBulkhead(settings.MaxConcurrent),
		shedder:  newShedder(deadline, log),
	}
}

// inherit takes over each of old's protections whose settings are unchanged.
func (s *service) inherit(old *service) {
	if s.settings.Breaker == old.settings.Breaker {
		s.core, s.nonCore = old.core, old.nonCore
	}
	if s.settings.MaxConcurrent == old.settings.MaxConcurrent {
		s.bulkhead = old.bulkhead
	}
	if s.shedder.deadline == old.shedder.deadline {
		s.shedder = old.shedder
	}
}

func (s *service) lane(core bool) lane {
	if core {
		return s.core
	}
	return s.nonCore
}
