package upstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers/transport"
)

const (
	registryLimit = 32 << 20
	// failoverTimeout is how long one of several registries may take.
	failoverTimeout = 2 * time.Second
)

// searchEureka asks the registries in turn until one lists an instance. It starts with the
// one that last did, since peers may lag behind each other, and one that has just started knows nothing.
func (c *cluster) searchEureka(ctx context.Context) ([]endpoint, error) {
	registries, timeout := c.discovery.Eureka, searchTimeout
	if len(registries) > 1 {
		timeout = failoverTimeout
	}
	var failures []error
	for i := range registries {
		at := (c.registry + i) % len(registries)
		listing, err := c.fetchEureka(ctx, registries[at], timeout)
		if found := c.instancesUp(listing); found != nil {
			if c.registry = at; failures != nil {
				c.logger.Warn("discovery has moved to another Eureka registry", "registry", at+1, "error", errors.Join(failures...))
			}
			return found, nil
		} else if err == nil {
			err = errNoInstance
		}
		failures = append(failures, fmt.Errorf("eureka %d: %w", at+1, transport.WithoutURL(err)))
	}
	return nil, errors.Join(failures...)
}

func (c *cluster) instancesUp(listing value.Value) (found []endpoint) {
	instances := listing.Get("application").Get("instance")
	if instances.Kind() == value.Object { // older registries do not put a single instance in a list
		instances = value.NewList([]value.Value{instances})
	}
	portName := "port"
	if c.urls[0].Scheme == "https" {
		portName = "securePort"
	}
	for _, instance := range instances.Items() {
		host, port := instance.Get("hostName"), instance.Get(portName)
		if instance.Get("status").Text() == "UP" && !host.IsNull() && port.Get("@enabled").Text() == "true" {
			found = append(found, endpoint{address: net.JoinHostPort(host.Text(), port.Get("$").Text())})
		}
	}
	return found
}

func (c *cluster) fetchEureka(ctx context.Context, registry string, timeout time.Duration) (value.Value, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	location := strings.TrimSuffix(registry, "/") + "/apps/" + url.PathEscape(strings.ToUpper(c.discovery.App))
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return value.Value{}, err
	}
	request.Header.Set("Accept", "application/json") // or it answers in XML
	response, err := c.sideClient(c.tls).Do(request)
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
