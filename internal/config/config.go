// Package config reads mainstay.yaml. A loaded [Config] has its defaults filled
// in and its paths made absolute, and never changes.
package config

import (
	"sync/atomic"
	"time"
)

// Config is a project's settings.
type Config struct {
	// File is the path that the settings were read from.
	File string `yaml:"-"`

	Schema []string `yaml:"schema"`
	// Supergraph is the file of a composed supergraph, or "". Its subgraphs are added to Services.
	Supergraph   string              `yaml:"supergraph"`
	Listen       string              `yaml:"listen"`
	TLS          *ListenerTLS        `yaml:"tls"`
	Admin        Admin               `yaml:"admin"`
	Deadline     time.Duration       `yaml:"deadline"`
	CoreDeadline time.Duration       `yaml:"coreDeadline"`
	Store        string              `yaml:"store"`
	Redis        string              `yaml:"redis"`
	Cache        Cache               `yaml:"cache"`
	PublicURL    string              `yaml:"publicUrl"`
	Services     map[string]*Service `yaml:"services"`

	Origins        []string  `yaml:"origins"`
	TrustedProxies []string  `yaml:"trustedProxies"`
	Auth           *Auth     `yaml:"auth"`
	Limits         Limits    `yaml:"limits"`
	RateLimit      *Rate     `yaml:"rateLimit"`
	Introspection  bool      `yaml:"introspection"`
	GraphiQL       bool      `yaml:"graphiql"`
	Documents      Documents `yaml:"documents"`
	Shutdown       Shutdown  `yaml:"shutdown"`
	Log            Log       `yaml:"log"`
	Tracing        *Tracing  `yaml:"tracing"`

	// IgnoreDirectives names the schema's own directives that are only annotations, so that nothing has to run them.
	IgnoreDirectives []string `yaml:"ignoreDirectives"`

	places         map[string]*place
	secretObserver *atomic.Pointer[func(SecretChange)]
}

// ListenerTLS names the PEM files that the listener serves with.
type ListenerTLS struct {
	Cert string `yaml:"cert"`
	Key  string `yaml:"key"`
}

// Cache says where the answers of @cache are kept.
type Cache struct {
	// Shared keeps them in Redis too, for all gateways.
	Shared bool `yaml:"shared"`
}

// Admin is the port of the dashboard, the switches and the metrics.
type Admin struct {
	Listen string `yaml:"listen"`
	Token  Secret `yaml:"token"`
}

// Rate allows each caller Requests in every Per.
type Rate struct {
	Requests int           `yaml:"requests"`
	Per      time.Duration `yaml:"per"`
	// Key is jq that names the caller, or "".
	Key string `yaml:"key"`
}

// Documents lists manifests of trusted documents. With Only, nothing else runs.
type Documents struct {
	Manifests []string `yaml:"manifests"`
	Only      bool     `yaml:"only"`
}

// Shutdown says how a gateway stops.
type Shutdown struct {
	// Delay is how long it goes on serving with /readyz failing, for load balancers
	// to notice. Unless it is set, a gateway on loopback has none.
	Delay time.Duration `yaml:"delay"`
	// Timeout is how long running requests may take after that.
	Timeout time.Duration `yaml:"timeout"`
}

// Log sets the log's level and its format, "text" or "json".
type Log struct {
	Level  string `yaml:"level"`
	Format string `yaml:"format"`
	// Requests adds a line for each operation.
	Requests bool `yaml:"requests"`
}

// Tracing sends a share of traces to an OTLP/HTTP endpoint.
type Tracing struct {
	Endpoint string            `yaml:"endpoint"`
	Headers  map[string]string `yaml:"headers"`
	Sample   float64           `yaml:"sample"`
}

// Default returns the settings of a project that sets nothing.
func Default() *Config {
	return &Config{
		Schema:         []string{"schema.graphqls"},
		Listen:         "127.0.0.1:8080",
		Admin:          Admin{Listen: "127.0.0.1:9090"},
		Deadline:       1500 * time.Millisecond,
		CoreDeadline:   15 * time.Second,
		Store:          "sqlite:mainstay.db",
		Limits:         DefaultLimits(),
		secretObserver: new(atomic.Pointer[func(SecretChange)]),
		Introspection:  true,
		GraphiQL:       true,
		Shutdown:       Shutdown{Delay: 5 * time.Second, Timeout: 20 * time.Second},
		Log:            Log{Level: "info", Format: "text"},
	}
}
