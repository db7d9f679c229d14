package upstream

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"time"
)

const (
	// emptyRefresh is the wait between searches while no instance is known.
	emptyRefresh  = time.Second
	searchTimeout = 5 * time.Second
)

var errNoInstance = errors.New("no instance is listed")

// watch keeps the instances current until ctx ends. A search that fails or finds
// nothing leaves the last good list in place.
func (c *cluster) watch(ctx context.Context) {
	for first, failing := true, false; ; first = false {
		endpoints, err := c.search(ctx)
		if err == nil && len(endpoints) == 0 {
			err = errNoInstance
		}
		if err == nil {
			c.update(endpoints)
		} else if !failing && ctx.Err() == nil {
			c.logger.Warn("discovery failed; keeping the last list", "instances", len(c.all()), "error", err)
		}
		if failing = err != nil; first {
			close(c.discovered)
		}
		wait := c.discovery.Refresh
		if len(c.all()) == 0 {
			wait = min(wait, emptyRefresh)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			c.stop() // again, for instances that were found meanwhile
			return
		}
	}
}

func (c *cluster) update(endpoints []endpoint) {
	slices.SortFunc(endpoints, func(a, b endpoint) int {
		return cmp.Or(cmp.Compare(a.priority, b.priority), cmp.Compare(a.address, b.address))
	})
	before := c.all()
	gone := make(map[endpoint]*Instance, len(before))
	for _, in := range before {
		gone[in.endpoint] = in
	}
	var instances []*Instance
	for _, at := range slices.Compact(endpoints) {
		in := gone[at]
		if delete(gone, at); in == nil {
			in = newInstance(c, c.urls[0], at)
		}
		instances = append(instances, in)
	}
	c.instances.Store(&instances)
	for _, in := range gone {
		in.close()
	}
	if !slices.Equal(before, instances) {
		c.logger.Info("instances changed", "instances", len(instances))
	}
}

func (c *cluster) search(ctx context.Context) ([]endpoint, error) {
	if len(c.discovery.Eureka) > 0 {
		return c.searchEureka(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	var found []endpoint
	if c.discovery.SRV != "" {
		_, records, err := c.dialer.Resolver.LookupSRV(ctx, "", "", c.discovery.SRV)
		for _, record := range records {
			if record.Target != "." {
				found = append(found, endpoint{net.JoinHostPort(record.Target, strconv.Itoa(int(record.Port))), record.Priority})
			}
		}
		return found, err
	}
	host, port, _ := net.SplitHostPort(address(c.urls[0]))
	hosts, err := c.dialer.Resolver.LookupHost(ctx, host)
	for _, host := range hosts {
		found = append(found, endpoint{address: net.JoinHostPort(host, port)})
	}
	return found, err
}
