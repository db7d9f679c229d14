package config

import "slices"

// Forwarded names every client header that any service is sent, whole or in part.
func (c *Config) Forwarded() []string {
	var names []string
	for _, service := range c.Services {
		names = append(names, service.Forward...)
		if len(service.ForwardCookies) > 0 {
			names = append(names, "Cookie")
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
