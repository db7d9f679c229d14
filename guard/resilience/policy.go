// Package resilience is the guard that stands between the executor and the services.
// It decides whether, when and how often a request is sent.
//
// A call passes these, outermost first. Each has a file of its name.
//
//	switches, admission   is the field wanted, and can the gateway afford it?
//	drill                 a failure that the caller asked for
//	cached, cache, share  an answer that is kept, or that another call is fetching
//	window                keys merged across requests
//	job                   one timeout, over a retry or a hedge, within a budget
//	shed                  is the service overloaded?
//	bulkhead              has it a free slot?
//	breaker               is it working?
//	attempt               Request.Send, with a deadline and safe from panics
//
// Breakers and bulkheads are failsafe-go's, used without its executor, which would
// cost a healthy call some thirty allocations. Retries and hedges run through it.
package resilience

import (
	"log/slog"
	"sync"
	"time"

	"github.com/mainstay/mainstay/internal/config"
)

// Options are what [Policies] are made from. Each may be left out.
type Options struct {
	Observer Observer
	// Switches keeps the switches. Without it they last as long as the process.
	Switches SwitchStore
	Logger   *slog.Logger
}

// Policies holds all that outlives a reload: what is known about each service,
// the cache and the switches. It is safe for concurrent use.
type Policies struct {
	observer  Observer
	log       *slog.Logger
	switches  *Switches
	admission *Admission
	cache     *cache
	flights   flights
	windows   windows

	mu       sync.Mutex
	services map[string]*service
}

// New returns policies that know no service yet. [Policies.Close] releases them.
func New(opts Options) *Policies {
	log := opts.Logger
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	return &Policies{
		observer:  opts.Observer,
		log:       log,
		switches:  newSwitches(opts.Switches, log),
		admission: newAdmission(log),
		cache:     newCache(),
		flights:   flights{seats: map[cacheKey]seat{}},
		windows:   windows{open: map[windowKey]*window{}},
		services:  map[string]*service{},
	}
}

// Guard returns the guard for one version of the settings.
func (p *Policies) Guard(cfg *config.Config) *Guard {
	p.cache.resize(cfg.Limits.Cache)
	g := &Guard{policies: p, deadline: cfg.Deadline, services: map[string]*service{}}
	for name, settings := range cfg.Services {
		g.services[name] = p.service(name, settings, cfg.Deadline)
	}
	return g
}

// Switches returns the switches that every guard obeys.
func (p *Policies) Switches() *Switches { return p.switches }

// Admission returns the judge of the gateway's own load.
func (p *Policies) Admission() *Admission { return p.admission }

// Close stops the background work. Calls in flight run on.
func (p *Policies) Close() {
	p.switches.close()
	p.admission.close()
	p.cache.close()
}

func (p *Policies) service(name string, settings *config.Service, deadline time.Duration) *service {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := newService(name, settings, deadline, p.log.With("service", name))
	if old := p.services[name]; old != nil {
		s.inherit(old)
	}
	p.services[name] = s
	return s
}
