package admin

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/mainstay/mainstay/guard/resilience"
)

// storeTimeout bounds what a scrape waits for the store.
const storeTimeout = time.Second

func (h *Handler) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		h.Telemetry.Collector(),
		gauges{
			Handler:  h,
			breaker:  prometheus.NewDesc("mainstay_breaker_open", "1 while a breaker is open or half-open.", []string{"service", "core"}, nil),
			inFlight: prometheus.NewDesc("mainstay_calls_in_flight", "Calls that a service has yet to answer.", []string{"service", "core"}, nil),
			shedding: prometheus.NewDesc("mainstay_shedding", "1 while an overloaded service's non-core calls are shed.", []string{"service"}, nil),
			off:      prometheus.NewDesc("mainstay_switched_off", "1 for each service or field that is switched off.", []string{"target"}, nil),
			writes:   prometheus.NewDesc("mainstay_unfinished_writes", "Writes in the store that have no result yet.", []string{"status"}, nil),
		},
		cacheMetrics{
			cache:     h.Cache,
			answers:   prometheus.NewDesc("mainstay_cache_answers_total", "Answers that fields with @cache have needed.", []string{"service", "field", "result"}, nil),
			bytes:     prometheus.NewDesc("mainstay_cache_bytes", "What the cache holds in memory.", nil, nil),
			redisDown: prometheus.NewDesc("mainstay_cache_redis_down", "1 while the cache cannot hear other gateways' invalidations.", nil, nil),
		},
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// gauges reads the state of the policies and the store when Prometheus asks for it.
type gauges struct {
	*Handler
	breaker, inFlight, shedding, off, writes *prometheus.Desc
}

func (g gauges) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{g.breaker, g.inFlight, g.shedding, g.off, g.writes} {
		out <- desc
	}
}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	set := func(desc *prometheus.Desc, n int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(n), labels...)
	}
	for _, state := range g.project.Load().Guard.Snapshot() {
		for core, class := range map[string]resilience.ClassState{"true": state.Core, "false": state.NonCore} {
			set(g.breaker, oneIf(class.Breaker != "closed"), state.Name, core)
			set(g.inFlight, class.InFlight, state.Name, core)
		}
		set(g.shedding, oneIf(state.Shedding), state.Name)
	}
	for _, s := range g.Switches.List() {
		set(g.off, 1, s.Target)
	}
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	counts, _ := g.Operations.Counts(ctx) // a store that is down costs this gauge, and not the scrape
	for status, n := range counts {
		set(g.writes, n, string(status))
	}
}

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
