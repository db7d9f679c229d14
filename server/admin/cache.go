package admin

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mainstay/mainstay/guard/cache"
	"github.com/mainstay/mainstay/internal/problem"
)

// Purged is the answer to a purge.
type Purged struct {
	// Everywhere is set when Redis carries it to the other gateways.
	Everywhere bool `json:"everywhere"`
}

func (h *Handler) purgeCache(w http.ResponseWriter, r *http.Request) {
	what, err := purgeOf(r, h.Cache.Stats().Fields)
	if err != nil {
		writeError(w, http.StatusBadRequest, "Nothing was purged: "+err.Error())
		return
	}
	err = h.Cache.Purge(r.Context(), what)
	// A tag may name a person, so it stays out of the log.
	h.log.Info("purged the cache", "tags", len(what.Tags), "fields", what.Fields, "services", what.Services, "all", what.All, "by", r.RemoteAddr)
	if err != nil {
		writeError(w, http.StatusServiceUnavailable, "This gateway has purged its cache, but Redis is not answering. The others will hear of it when Redis is back.")
		return
	}
	writeJSON(w, http.StatusOK, Purged{Everywhere: h.project.Load().Config.Redis != ""})
}

// purgeOf reads a purge from a request's parameters. It refuses a name that would purge nothing.
func purgeOf(r *http.Request, cached []cache.FieldStats) (cache.Purge, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	what := cache.Purge{Tags: query["tag"], Fields: query["field"], Services: query["service"], All: query.Get("all") == "true"}
	isUnknown := err != nil || r.ContentLength != 0 || len(query) == 0 || query.Has("all") != what.All
	for name, texts := range query {
		isUnknown = isUnknown || !slices.Contains([]string{"tag", "field", "service", "all"}, name) || slices.Contains(texts, "")
	}
	if isUnknown {
		return what, errors.New("a purge takes no body, and one or more of the parameters tag=TAG, field=Type.field, service=NAME and all=true")
	}
	var fields, services []string
	for _, f := range cached {
		fields, services = append(fields, f.Field), append(services, f.Service)
	}
	return what, cmp.Or(checkAmong(what.Fields, fields, "a field with @cache"), checkAmong(what.Services, services, "the service of any field with @cache"))
}

func checkAmong(given, known []string, kind string) error {
	for _, name := range given {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%q is not %s. %s", name, kind, problem.DidYouMean(name, slices.Values(known), "The dashboard lists those that are."))
		}
	}
	return nil
}

// cacheMetrics reads the cache's counts when Prometheus asks for them.
type cacheMetrics struct {
	cache                     *cache.Cache
	answers, bytes, redisDown *prometheus.Desc
}

func (m cacheMetrics) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{m.answers, m.bytes, m.redisDown} {
		out <- desc
	}
}

func (m cacheMetrics) Collect(out chan<- prometheus.Metric) {
	stats := m.cache.Stats()
	for _, f := range stats.Fields {
		for result, n := range map[string]uint64{"HIT": f.Hits, "MISS": f.Misses, "STALE_WHILE_REVALIDATE": f.StaleWhileRevalidate, "STALE_IF_ERROR": f.StaleIfError} {
			out <- prometheus.MustNewConstMetric(m.answers, prometheus.CounterValue, float64(n), f.Service, f.Field, result)
		}
	}
	out <- prometheus.MustNewConstMetric(m.bytes, prometheus.GaugeValue, float64(stats.Bytes))
	out <- prometheus.MustNewConstMetric(m.redisDown, prometheus.GaugeValue, float64(oneIf(stats.RedisDown)))
}
