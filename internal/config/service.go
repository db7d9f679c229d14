package config

import "time"

// Service is one service behind the gateway.
type Service struct {
	// Name is the service's key under `services`.
	Name string `yaml:"-"`
	// StandIn is nil unless [Service.Replace] has set it. Every connection is then made by it, in the clear.
	StandIn DialFunc `yaml:"-"`
	// isSubgraph is set when the supergraph has given the name.
	isSubgraph bool
	// URL lists the instances. The settings may give one as a plain string.
	URL       []string   `yaml:"url"`
	Discovery *Discovery `yaml:"discovery"`
	TLS       *ClientTLS `yaml:"tls"`
	// HTTP2 has REST and GraphQL calls use HTTP/2 only, in the clear too.
	HTTP2 bool `yaml:"http2"`
	// Proxy is the URL of an HTTP proxy, or "".
	Proxy string `yaml:"proxy"`

	// Forward lists the client headers to pass on, in canonical form.
	Forward        []string `yaml:"forward"`
	ForwardCookies []string `yaml:"forwardCookies"`
	// Credentials names the headers that prove who the caller is, beyond the well-known ones.
	Credentials []string          `yaml:"credentials"`
	Headers     map[string]Secret `yaml:"headers"`
	OAuth2      *OAuth2           `yaml:"oauth2"`
	Redirects   bool              `yaml:"redirects"`
	// Keys is "" or "snake_case".
	Keys string `yaml:"keys"`
	// Status, Select and Error are defaults for the service's @http fields.
	Status string `yaml:"status"`
	Select string `yaml:"select"`
	Error  string `yaml:"error"`
	// ErrorCodes gives the HTTP status that each of a GraphQL or gRPC service's own error codes amounts to.
	ErrorCodes map[string]int `yaml:"errorCodes"`
	// Subscriptions is a path from the root of the host, for a GraphQL service that does not take them at its url.
	Subscriptions string `yaml:"subscriptions"`
	// Proto lists .proto files or descriptor sets. Without any, @grpc uses reflection.
	Proto []string `yaml:"proto"`

	Timeout       time.Duration `yaml:"timeout"`
	Retries       int           `yaml:"retries"`
	Breaker       Breaker       `yaml:"breaker"`
	MaxConcurrent int           `yaml:"maxConcurrent"`

	Deduplicates bool     `yaml:"deduplicates"`
	Webhook      *Webhook `yaml:"webhook"`
	// NotTaken lists the statuses that, from this service, mean that a write had no effect.
	NotTaken []int `yaml:"notTaken"`
	// Health is a path from the root of the service's host, which answers 2xx while the service is up.
	Health string `yaml:"health"`
	// QueueWorkers bounds the queued writes that one gateway sends to the service at once.
	QueueWorkers int `yaml:"queueWorkers"`
}

// Discovery finds a service's instances. Exactly one of DNS, SRV and Eureka is
// set; `url` then gives the scheme and the base path.
type Discovery struct {
	// DNS balances over the A and AAAA records of the host in `url`.
	DNS bool `yaml:"dns"`
	// SRV is a record name, such as _http._tcp.catalog.internal.
	SRV string `yaml:"srv"`
	// Eureka lists the registries' base URLs, and App is the name registered there.
	Eureka  []string      `yaml:"eureka"`
	App     string        `yaml:"app"`
	Refresh time.Duration `yaml:"refresh"`
}

// ClientTLS names PEM files: a private CA, and a client certificate with its key.
type ClientTLS struct {
	CA   string `yaml:"ca"`
	Cert string `yaml:"cert"`
	Key  string `yaml:"key"`
}

// Breaker opens for OpenFor once FailureRate (0 to 1) of at least MinCalls calls in 10 s have failed,
// in a way that one client's bad input does not explain.
type Breaker struct {
	FailureRate float64       `yaml:"failureRate"`
	MinCalls    int           `yaml:"minCalls"`
	OpenFor     time.Duration `yaml:"openFor"`
}

// DefaultService returns the settings of a service that sets nothing.
func DefaultService(name string) *Service {
	return &Service{
		Name:          name,
		Retries:       1,
		Breaker:       Breaker{FailureRate: 0.5, MinCalls: 20, OpenFor: 5 * time.Second},
		MaxConcurrent: 2048,
		QueueWorkers:  16,
	}
}
