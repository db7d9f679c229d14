package typed

import (
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers/typed/codec"
)

// Key is the field, its arguments and its parents. Without @cache nothing is shared, since Go code may do anything.
func (r *request) Key() string {
	if r.def.Cache == nil {
		return ""
	}
	key := r.input.Args.AppendJSON([]byte(r.def.Coordinate))
	key = value.NewList(r.input.Parents).AppendJSON(key)
	if codec.Incomplete(key) {
		r.uncacheable.Do(func() {
			r.Logger.Warn("@cache cannot tell these parents apart, since they have unexported fields or cycles, so it keeps nothing for them",
				"field", r.def.Coordinate)
		})
		return ""
	}
	// A resolver that looks at the query may fetch only what that selects.
	if site := r.input.Info; site != nil && r.readsQuery.Load() {
		key = value.AppendString(key, site.OperationContext().RawQuery)
		key = site.Variables().AppendJSON(key)
		key = strconv.AppendInt(key, int64(site.Selection().Nodes[0].Position.Start), 10)
	}
	return string(key)
}

// perRequest matches the headers that differ between one caller's requests, and say nothing of who that is.
var perRequest = regexp.MustCompile(`(?i)^(content-length|idempotency-key|trace(parent|state)|baggage|b3|sec-websocket-key|cf-ray|` +
	`sentry-trace|x-(b3|datadog)-.*|(x-)?(request|correlation)-id|x-amzn-trace-id|x-cloud-trace-context)$`)

// Credentials is the caller. Nothing says which headers a resolver reads, so by default all of them count.
func (r *request) Credentials() string {
	caller := r.input.Caller
	var credentials []byte
	if caller.Verified() {
		credentials = caller.Claims.AppendJSON(credentials)
	}
	if r.identify != nil {
		return string(credentials) + r.identify(caller.Header)
	}
	for _, name := range slices.Sorted(maps.Keys(caller.Header)) {
		if perRequest.MatchString(name) {
			continue
		}
		for _, line := range caller.Header[name] {
			credentials = value.AppendString(append(credentials, name...), line)
		}
	}
	return string(credentials)
}
