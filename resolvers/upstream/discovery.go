package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mainstay/mainstay/internal/value"
)

const (
	// emptyRefresh is the wait between searches while no instance is known.
	emptyRefresh  = time.Second
	searchTimeout = 5 * time.Second
	registryLimit = 32 << 20
)

// watch keeps the instances current until ctx ends. A search that fails or finds
// nothing leaves the last good list in place.
func (c *cluster) watch(ctx context.Context) {
	for first, failing := true, false; ; first = false {
		endpoints, err := c.search(ctx)
		if err == nil && len(endpoints) == 0 {
			err = errors.New("no instance is listed")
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
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	var found []endpoint
	switch {
	case c.discovery.Eureka != "":
		return c.searchEureka(ctx)
	case c.discovery.SRV != "":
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

// searchEureka returns the instances that the registry lists as UP.
func (c *cluster) searchEureka(ctx context.Context) ([]endpoint, error) {
	listing, err := c.fetchEureka(ctx)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // without the registry's URL, which may hold a password
	}
	if err != nil {
		return nil, fmt.Errorf("eureka: %w", err)
	}
	instances := listing.Get("application").Get("instance")
	if instances.Kind() == value.Object { // older registries do not put a single instance in a list
		instances = value.NewList([]value.Value{instances})
	}
	portName := "port"
	if c.urls[0].Scheme == "https" {
		portName = "securePort"
	}
	var found []endpoint
	for _, instance := range instances.Items() {
		host, port := instance.Get("hostName"), instance.Get(portName)
		if instance.Get("status").Text() == "UP" && !host.IsNull() && port.Get("@enabled").Text() == "true" {
			found = append(found, endpoint{address: net.JoinHostPort(host.Text(), port.Get("$").Text())})
		}
	}
	return found, nil
}

func (c *cluster) fetchEureka(ctx context.Context) (value.Value, error) {
	location := strings.TrimSuffix(c.discovery.Eureka, "/") + "/apps/" + url.PathEscape(strings.ToUpper(c.discovery.App))
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return value.Value{}, err
	}
	request.Header.Set("Accept", "application/json") // or it answers in XML
	client := http.Client{Transport: &http.Transport{DialContext: c.dialer.DialContext, TLSClientConfig: c.tls.Clone(), DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return value.Value{}, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return value.Value{}, fmt.Errorf("status %d for app %s", response.StatusCode, c.discovery.App)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, registryLimit))
	if err != nil {
		return value.Value{}, err
	}
	return value.Parse(body)
}
