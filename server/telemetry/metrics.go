package telemetry

import (
	"maps"
	"slices"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mainstay/mainstay/internal/schema"
)

// Collector presents the counters to Prometheus. Apart from those of zeros.go, a series appears
// once it has counted something. Every label comes from the schema or from a closed set.
func (t *Telemetry) Collector() prometheus.Collector {
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc("mainstay_"+name, help, labels, nil)
	}
	requests := seriesMetrics{
		describe("requests_total", "Operations answered.", "type", "outcome"),
		describe("request_duration_seconds", "Time to the last part of a response.", "type"),
	}
	calls := seriesMetrics{
		describe("calls_total", "Calls that fields needed, whether or not they were sent.", "service", "field", "core", "outcome"),
		describe("call_duration_seconds", "Time that sent calls took, with their retries.", "service", "field", "core"),
	}
	repeats := describe("call_repeats_total", "Retries and hedges sent.", "service", "field")
	losses := describe("lost_values_total", "Values that responses went without.", "service", "field", "code", "served")

	// collectField exports zeros too, unless field is nil.
	collectField := func(out chan<- prometheus.Metric, key FieldKey, counts *fieldCounts, field *schema.Field) {
		for _, core := range []bool{true, false} {
			var zeros []outcome
			if field != nil && field.IsCore() == core {
				zeros = callFailures
			}
			calls.collect(out, counts.calls(core), zeros, key.Service, key.Field, strconv.FormatBool(core))
		}
		collectCount(out, repeats, counts.repeats.Load(), false, key.Service, key.Field)
		for i, served := range servedNames {
			for o := range outcome(outcomes) {
				evenZero := mayServe(field, served) && slices.Contains(lossCauses, o)
				collectCount(out, losses, counts.losses[i][o].Load(), evenZero, key.Service, key.Field, o.String(), served)
			}
		}
	}

	return unchecked(func(out chan<- prometheus.Metric) {
		t.refusals.Collect(out)
		t.coreFailures.Collect(out)
		for i, kind := range requestKinds {
			requests.collect(out, &t.requests[i], requestOutcomes, string(kind))
		}
		unseen, none := maps.Clone(*t.zeroFields.Load()), &fieldCounts{}
		for counts := range t.fields.Load().all() {
			collectField(out, counts.FieldKey, counts, unseen[counts.FieldKey])
			delete(unseen, counts.FieldKey)
		}
		for key, field := range unseen {
			collectField(out, key, none, field)
		}
	})
}

func newRefusals() *prometheus.CounterVec {
	return prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "mainstay_refusals_total", Help: "Requests that were refused before anything ran.",
	}, []string{"code"})
}

// unchecked is a collector that describes nothing in advance.
type unchecked func(chan<- prometheus.Metric)

func (unchecked) Describe(chan<- *prometheus.Desc)             {}
func (collect unchecked) Collect(out chan<- prometheus.Metric) { collect(out) }

type seriesMetrics struct{ total, duration *prometheus.Desc }

func (m seriesMetrics) collect(out chan<- prometheus.Metric, s *series, zeros []outcome, labels ...string) {
	t := s.read()
	for o, n := range t.outcomes {
		collectCount(out, m.total, n, slices.Contains(zeros, outcome(o)), append(slices.Clip(labels), outcome(o).String())...)
	}
	var timed uint64
	cumulative := make(map[float64]uint64, len(bounds))
	for i, bound := range bounds {
		timed += t.buckets[i]
		cumulative[bound.Seconds()] = timed
	}
	if timed += t.buckets[len(bounds)]; timed > 0 {
		out <- prometheus.MustNewConstHistogram(m.duration, timed, float64(s.micros.Load())/1e6, cumulative, labels...)
	}
}

func collectCount(out chan<- prometheus.Metric, desc *prometheus.Desc, n uint64, evenZero bool, labels ...string) {
	if n > 0 || evenZero {
		out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(n), labels...)
	}
}
