package config

import (
	"slices"

	"github.com/mainstay/mainstay/internal/credential"
)

// Forwarded names every client header that any service is sent, whole or in part, and that may change its reply.
func (c *Config) Forwarded() []string {
	var names []string
	for _, service := range c.Services {
		for _, name := range service.Forward {
			if credential.KindOf(name, service.Credentials) != credential.Tracing {
				names = append(names, name)
			}
		}
		if len(service.ForwardCookies) > 0 {
			names = append(names, "Cookie")
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
