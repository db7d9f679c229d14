package config

import (
	"slices"

	"github.com/mainstay/mainstay/internal/credential"
)

// Forwarded names every client header that any service is sent, whole or in part, and that may change its reply.
func (c *Config) Forwarded() []string {
	var names []string
	for _, service := range c.Services {
		names = append(names, service.Forward...)
		if len(service.ForwardCookies) > 0 {
			names = append(names, "Cookie")
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !credential.TellsApart(name) })
	slices.Sort(names)
	return slices.Compact(names)
}
