// Package upstream is what every networked source shares: a service's instances,
// the connections to them, and the headers that go with a call.
//
// A [Pool] outlives reloads. Each version of the settings takes [Services] from
// it, and a service whose address and TLS files did not change keeps its
// connections, its instances and what is known of their health.
package upstream

import (
	"cmp"
	"log/slog"
	"net"
	"sync"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/problem"
)

// Options are what a [Pool] is made from. All are optional.
type Options struct {
	Logger   *slog.Logger
	Resolver *net.Resolver
}

// Pool holds the clusters that some version of the settings still uses.
type Pool struct {
	logger *slog.Logger
	dialer *net.Dialer

	mu       sync.Mutex
	clusters map[string]*cluster
}

// New returns an empty pool.
func New(opts Options) *Pool {
	return &Pool{
		logger:   cmp.Or(opts.Logger, slog.New(slog.DiscardHandler)),
		dialer:   &net.Dialer{Resolver: cmp.Or(opts.Resolver, net.DefaultResolver)},
		clusters: map[string]*cluster{},
	}
}

// Services are the services of one version of the settings.
type Services struct {
	pool   *Pool
	byName map[string]*Service
	closed sync.Once
}

// Load returns cfg's services, and starts discovering the instances of new ones.
func (p *Pool) Load(cfg *config.Config) (*Services, problem.List) {
	services := &Services{pool: p, byName: map[string]*Service{}}
	var problems problem.List
	for name, settings := range cfg.Services {
		c, err := newCluster(p, settings)
		if err != nil {
			problems = append(problems, cfg.Problem("services."+name, err.Error(), "correct the service's url or tls"))
			continue
		}
		services.byName[name] = newService(settings, p.share(c), &cfg.Limits)
	}
	if problems != nil {
		services.Close()
		return nil, problems
	}
	return services, nil
}

// share returns the running cluster that is like c, or else starts c.
func (p *Pool) share(c *cluster) *cluster {
	p.mu.Lock()
	defer p.mu.Unlock()
	if running := p.clusters[c.id]; running != nil {
		c = running
	} else {
		p.clusters[c.id] = c
		c.start()
	}
	c.users++
	return c
}

// Get returns the named service, or nil.
func (s *Services) Get(name string) *Service { return s.byName[name] }

// Close stops the clusters that no other version uses. Calls and streams go on, and so
// can new ones, but their connections are not kept.
func (s *Services) Close() {
	s.closed.Do(func() {
		s.pool.mu.Lock()
		defer s.pool.mu.Unlock()
		for _, service := range s.byName {
			c := service.cluster
			if c.users--; c.users == 0 {
				delete(s.pool.clusters, c.id)
				c.stop()
			}
		}
	})
}
