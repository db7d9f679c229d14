package telemetry

import (
	"cmp"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

// Prometheus sees no increase in a series' first sample. So the series that alerts
// read are exported at zero from the start, or a first burst of failures would go unseen.

// maxZeroFields bounds the fields that get such series, about twenty each. Every service gets its own besides.
const maxZeroFields = 250

var (
	requestOutcomes = []outcome{ok, degraded, abandoned}
	// callFailures are the ways in which a call can fail through no fault of its client.
	callFailures = outcomesOf(resolvers.Timeout, resolvers.Unavailable, resolvers.UpstreamError,
		resolvers.BadUpstreamData, resolvers.CircuitOpen, resolvers.Overloaded, resolvers.Internal)
	lossCauses = append(outcomesOf(resolvers.Deadline), callFailures...)
	// alarmingRefusals are the refusals that may mean trouble at the gateway or at the issuer.
	alarmingRefusals = []resolvers.Code{resolvers.Overloaded, resolvers.Unavailable, resolvers.Unauthenticated, resolvers.LimitExceeded, "RATE_LIMITED"}
)

func outcomesOf(codes ...resolvers.Code) (all []outcome) {
	for _, code := range codes {
		all = append(all, outcomeOf(code))
	}
	return all
}

// callsOf lists all that makes calls under a schema.
func callsOf(s *schema.Schema) []*schema.Field {
	fields := slices.Collect(s.Calls())
	if s.AuthLookup != nil {
		fields = append(fields, s.AuthLookup.Field)
	}
	return fields
}

// zeroFields returns the fields whose failures are exported at zero. Core fields come first, and root fields among them.
func zeroFields(s *schema.Schema) *map[FieldKey]*schema.Field {
	rank := func(f *schema.Field) int {
		switch {
		case !f.IsCore():
			return 2
		case f.Root == "" && f.Parent != nil:
			return 1
		}
		return 0
	}
	fields := callsOf(s)
	slices.SortFunc(fields, func(a, b *schema.Field) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(a.Coordinate, b.Coordinate), strings.Compare(a.Service, b.Service))
	})
	chosen := map[FieldKey]*schema.Field{}
	for _, field := range fields[:min(len(fields), maxZeroFields)] {
		chosen[FieldKey{field.Service, field.Coordinate}] = field
	}
	return &chosen
}

// mayServe reports whether a field, which may be nil, can have one of servedNames in place of its value.
func mayServe(field *schema.Field, served string) bool {
	switch {
	case field == nil || field.Parent == nil: // auth.lookup is in no response
		return false
	case served == "STALE":
		return field.Cache != nil && field.Cache.StaleIfError > 0
	}
	return field.Fallback.Exists() == (served == "FALLBACK")
}

func newCoreFailures() *prometheus.CounterVec {
	return prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "mainstay_core_failures_total", Help: "Calls for core data that failed through no fault of their client.",
	}, []string{"service"})
}

// exportZeros makes a project's failure series exist.
func (t *Telemetry) exportZeros(cfg *config.Config, s *schema.Schema) {
	t.zeroFields.Store(zeroFields(s))
	for _, code := range alarmingRefusals {
		t.refusals.WithLabelValues(string(code))
	}
	t.coreFailures.WithLabelValues("") // Go resolvers, and the store
	for name := range cfg.Services {
		t.coreFailures.WithLabelValues(name)
	}
}
