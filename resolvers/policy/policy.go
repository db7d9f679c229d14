// Package policy is the guard that stands between the executor and the services.
// It decides whether, when and how often a request is sent.
package policy

import (
	"log/slog"

	"github.com/mainstay/mainstay/internal/config"
)

// Options are what [Policies] are made from. Each may be left out.
type Options struct {
	Observer Observer
	// Switches keeps the switches. Without it they last as long as the process.
	Switches SwitchStore
	Logger   *slog.Logger
}

// Policies holds all that outlives a reload: what is known about each service,
// the cache and the switches. It is safe for concurrent use.
type Policies struct {
	observer  Observer
	log       *slog.Logger
	switches  *Switches
	admission Admission
}

// New returns policies that know no service yet. [Policies.Close] releases them.
func New(opts Options) *Policies {
	log := opts.Logger
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	return &Policies{observer: opts.Observer, log: log, switches: newSwitches(opts.Switches, log)}
}

// Guard returns the guard for one version of the settings.
func (p *Policies) Guard(cfg *config.Config) *Guard { return &Guard{policies: p, cfg: cfg} }

// Switches returns the switches that every guard obeys.
func (p *Policies) Switches() *Switches { return p.switches }

// Close stops the background work. Calls in flight run on.
func (p *Policies) Close() { p.switches.close() }

// Admission returns the judge of the gateway's own load.
func (p *Policies) Admission() *Admission { return &p.admission }
