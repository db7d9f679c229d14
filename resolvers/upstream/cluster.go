package upstream

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/transport"
	"github.com/mainstay/mainstay/resolvers/upstream/internal/token"
)

const (
	// An instance gets no calls for ejectFor once it cannot be reached, or has failed ejectAfter calls in a row.
	ejectAfter = 5
	ejectFor   = 10 * time.Second
)

// cluster is the instances of one service.
type cluster struct {
	id     string
	logger *slog.Logger
	dialer *net.Dialer
	// standIn is [config.Service.StandIn].
	standIn config.DialFunc
	tls     *tls.Config
	// ca is the PEM text of the service's private CA, or "".
	ca    string
	urls  []*url.URL
	http2 bool
	// proxy and proxyURL are nil when there is none.
	proxy    *transport.Proxy
	proxyURL *url.URL
	// hostIsAddress is set when a request's Host header also says where to connect.
	hostIsAddress bool

	// oauth2 and tokens are nil for a service that needs no access token.
	oauth2 *config.OAuth2
	tokens *token.Source

	discovery *config.Discovery
	// registry is the index of the Eureka registry that last answered. Only watch uses it.
	registry int

	users  int // guarded by the pool's lock
	cancel context.CancelFunc
	// discovered is closed once the first search for instances has ended.
	discovered chan struct{}
	// instances is sorted by priority.
	instances atomic.Pointer[[]*Instance]
	counter   atomic.Uint32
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
		logger: p.logger.With("service", settings.Name), dialer: p.dialer, standIn: settings.StandIn, tls: secure, ca: pems[0],
		http2: settings.HTTP2, oauth2: settings.OAuth2, discovery: settings.Discovery, discovered: make(chan struct{}),
		hostIsAddress: settings.Discovery == nil && !setsHeader(settings, "Host"),
	}
	c.id = Fingerprint(settings.Name, settings.URL, *cmp.Or(c.discovery, &config.Discovery{}), pems, c.http2, settings.Proxy, c.hostIsAddress, c.oauth2.Identity())
	if settings.Proxy != "" {
		if c.proxyURL, err = url.Parse(settings.Proxy); err != nil {
			return nil, errors.New("proxy is not a URL")
		}
	}
	c.proxy = c.newProxy(c.proxyURL)
	for _, text := range settings.URL {
		parsed, err := url.Parse(text)
		if err != nil {
			return nil, errors.New("url is not a URL")
		}
		parsed.RawQuery = withoutEmptyValues(parsed.RawQuery)
		c.urls = append(c.urls, parsed)
	}
	return c, nil
}

// withoutEmptyValues leaves out each "name=" of a query, so that "?key=${KEY:-}" is an optional credential.
func withoutEmptyValues(query string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(query, "&"), func(parameter string) bool {
		_, text, hasValue := strings.Cut(parameter, "=")
		return hasValue && text == ""
	}), "&")
}

func (c *cluster) start() {
	ctx, cancel := context.WithCancel(context.Background())
	c.cancel = cancel
	if c.oauth2 != nil {
		c.startTokens()
	}
	if c.discovery != nil {
		c.instances.Store(new([]*Instance))
		go c.watch(ctx)
		return
	}
	var instances []*Instance
	for _, base := range c.urls {
		instances = append(instances, newInstance(c, base, endpoint{address: address(base)}))
	}
	c.instances.Store(&instances)
	close(c.discovered)
}

func (c *cluster) stop() {
	c.cancel()
	if c.tokens != nil {
		c.tokens.Stop()
	}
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
	next := c.counter.Add(1)
	for _, allowEjected := range [...]bool{false, true} {
		candidates := make([]*Instance, 0, 32)
		for _, in := range all {
			if len(candidates) > 0 && in.priority != candidates[0].priority {
				break
			}
			if (allowEjected || !in.ejected.Load()) && !slices.Contains(tried, in) {
				candidates = append(candidates, in)
			}
		}
		if len(candidates) > 0 {
			return candidates[next%uint32(len(candidates))]
		}
	}
	return nil
}

// report records how a call to an instance went. Failed calls eject at most half
// of the instances: if more fail, the cause is the whole service or one route, and
// ejecting them would only overload the rest.
func (c *cluster) report(in *Instance, failure *resolvers.Error, failed bool) {
	switch {
	case !failed:
		if in.failures.Load() != 0 {
			in.failures.Store(0)
		}
	case unreachable(failure):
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

func unreachable(err *resolvers.Error) bool {
	return err != nil && err.Delivery == resolvers.Unsent && err.Code == resolvers.Unavailable
}

func (c *cluster) eject(in *Instance) {
	if len(c.all()) > 1 && in.ejected.CompareAndSwap(false, true) {
		c.logger.Warn("instance ejected", "instance", in.address, "for", ejectFor)
		time.AfterFunc(ejectFor, func() { in.ejected.Store(false) })
	}
}

// Attempt is one try at one instance. failed says whether it counts towards the
// instance's ejection, as a 5xx does and a 4xx does not.
type Attempt func(in *Instance) (failed bool, err *resolvers.Error)

// Try makes the attempt at the next instance, and at others for as long as the error is UNAVAILABLE and surely unsent.
func (c *cluster) Try(ctx context.Context, attempt Attempt) *resolvers.Error {
	if _, err := c.awaitToken(ctx); err != nil {
		return err
	}
	if len(c.all()) == 0 {
		select {
		case <-c.discovered:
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
		if !unreachable(err) {
			return err
		}
		tried = append(tried, in)
	}
	if err == nil {
		err = &resolvers.Error{Code: resolvers.Unavailable, Delivery: resolvers.Unsent, Cause: errors.New("discovery has found no instance")}
	}
	return err
}
