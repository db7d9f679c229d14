package gateway

import (
	"log/slog"
	"net"

	"github.com/mainstay/mainstay/resolvers/typed"
)

// Option adjusts a [Gateway].
type Option func(*options)

type options struct {
	bindings     *typed.Bindings
	loader       Loader
	logger       *slog.Logger
	lookupEnv    func(name string) (string, bool)
	dev          bool
	openingQuery string
	listening    func(public, admin net.Addr)
}

// WithResolvers gives the gateway the program's Go resolvers: what the
// NewExecutableSchema that `mainstay generate` wrote returns.
func WithResolvers(bindings *typed.Bindings) Option {
	return func(o *options) { o.bindings = bindings }
}

// WithLogger sends the log to logger, in place of standard error.
func WithLogger(logger *slog.Logger) Option {
	return func(o *options) { o.logger = logger }
}

// WithEnv reads the settings' ${NAME} through lookup, in place of the process's environment.
func WithEnv(lookup func(name string) (string, bool)) Option {
	return func(o *options) { o.lookupEnv = lookup }
}

// WithOpeningQuery sets what GraphiQL shows on a first visit.
func WithOpeningQuery(query string) Option {
	return func(o *options) { o.openingQuery = query }
}

// Dev lets a request's header make fields fail or stall, and has [Gateway.Serve]
// reload whenever a file is saved. It is not for production.
func Dev() Option {
	return func(o *options) { o.dev = true }
}

// OnListening has [Gateway.Serve] report its addresses once both accept
// connections, which is how to learn a port that the settings give as 0.
func OnListening(report func(public, admin net.Addr)) Option {
	return func(o *options) { o.listening = report }
}
