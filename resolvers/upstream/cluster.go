package upstream

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/resolvers"
)

const (
	// An instance gets no calls for ejectFor once it cannot be reached, or has failed ejectAfter calls in a row.
	ejectAfter = 5
	ejectFor   = 10 * time.Second
)

// cluster is the instances of one service.
type cluster struct {
	id        string
	logger    *slog.Logger
	dialer    *net.Dialer
	tls       *tls.Config
	urls      []*url.URL
	discovery *config.Discovery

	users  int // guarded by the pool's lock
	cancel context.CancelFunc
	// found is closed once the first search for instances has ended.
	found chan struct{}
	// instances is sorted by priority.
	instances atomic.Pointer[[]*Instance]
	turn      atomic.Uint32
}

// Fingerprint returns a short string that differs whenever any of the parts do.
func Fingerprint(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", parts))
	return string(sum[:16])
}

func newCluster(p *Pool, settings *config.Service) (*cluster, error) {
	secure, pems, err := loadTLS(settings.TLS)
	if err != nil {
		return nil, err
	}
	c := &cluster{
		logger: p.logger.With("service", settings.Name), dialer: p.dialer, tls: secure,
		discovery: settings.Discovery, found: make(chan struct{}),
	}
	var discovery config.Discovery
	if c.discovery != nil {
		discovery = *c.discovery
	}
	c.id = Fingerprint(settings.Name, settings.URL, discovery, pems)
	for _, text := range settings.URL {
		parsed, err := url.Parse(text)
		if err != nil || parsed.Host == "" {
			return nil, errors.New("url is not an absolute URL")
		}
		c.urls = append(c.urls, parsed)
	}
	if c.urls == nil {
		return nil, errors.New("url is missing")
	}
	return c, nil
}

func (c *cluster) start() {
	ctx, cancel := context.WithCancel(context.Background())
	c.cancel = cancel
	var instances []*Instance
	if c.discovery == nil {
		for _, base := range c.urls {
			instances = append(instances, newInstance(c, base, endpoint{address: address(base)}))
		}
		close(c.found)
	} else {
		defer func() { go c.watch(ctx) }()
	}
	c.instances.Store(&instances)
}

func (c *cluster) stop() {
	c.cancel()
	for _, in := range c.all() {
		in.close()
	}
}

func (c *cluster) all() []*Instance { return *c.instances.Load() }

// pick returns the next instance in turn that is not among tried, or nil. It takes
// one of the best priority that is not ejected, and an ejected one rather than none.
func (c *cluster) pick(tried []*Instance) *Instance {
	all := c.all()
	if len(all) == 1 && tried == nil {
		return all[0]
	}
	turn := c.turn.Add(1)
	for _, desperate := range [...]bool{false, true} {
		candidates := make([]*Instance, 0, 32)
		for _, in := range all {
			if len(candidates) > 0 && in.priority != candidates[0].priority {
				break
			}
			if (desperate || !in.ejected.Load()) && !slices.Contains(tried, in) {
				candidates = append(candidates, in)
			}
		}
		if len(candidates) > 0 {
			return candidates[turn%uint32(len(candidates))]
		}
	}
	return nil
}

// report records how a call to an instance went. Failed calls eject at most half
// of the instances: more than that is the service's trouble, or one route's, and
// must not pile all its load on the few that are left.
func (c *cluster) report(in *Instance, failure *resolvers.Error, failed bool) {
	switch {
	case !failed:
		if in.failures.Load() != 0 {
			in.failures.Store(0)
		}
	case failure != nil && failure.Delivery == resolvers.Unsent && failure.Code == resolvers.Unavailable:
		c.eject(in)
	case in.failures.Add(1) >= ejectAfter:
		all, ejected := c.all(), 0
		for _, other := range all {
			if other.ejected.Load() {
				ejected++
			}
		}
		if ejected < len(all)/2 {
			c.eject(in)
		}
	}
}

func (c *cluster) eject(in *Instance) {
	if len(c.all()) > 1 && in.ejected.CompareAndSwap(false, true) {
		c.logger.Warn("instance ejected", "instance", in.address, "for", ejectFor)
		time.AfterFunc(ejectFor, func() { in.ejected.Store(false) })
	}
}

// Attempt is one try at one instance. Beside any error it returns whether the
// instance failed, which a service that answers with a 5xx has, and one that refuses has not.
type Attempt func(in *Instance) (failed bool, err *resolvers.Error)

// try makes the attempt at the next instance, and at others for as long as it is surely unsent.
func (c *cluster) try(ctx context.Context, attempt Attempt) *resolvers.Error {
	if len(c.all()) == 0 {
		select {
		case <-c.found:
		case <-ctx.Done():
		}
	}
	var tried []*Instance
	var err *resolvers.Error
	for in := c.pick(nil); in != nil; in = c.pick(tried) {
		var failed bool
		failed, err = attempt(in)
		if err != nil && errors.Is(ctx.Err(), context.Canceled) {
			return err
		}
		c.report(in, err, failed)
		if err == nil || err.Delivery != resolvers.Unsent || err.Code != resolvers.Unavailable {
			return err
		}
		tried = append(tried, in)
	}
	if err == nil {
		err = &resolvers.Error{Code: resolvers.Unavailable, Delivery: resolvers.Unsent, Cause: errors.New("discovery has found no instance")}
	}
	return err
}
