package typed

import (
	"maps"
	"slices"
	"strconv"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/credential"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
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
	if info := r.input.Info; info != nil && r.readsQuery.Load() {
		key = value.AppendString(key, info.OperationContext().RawQuery)
		key = info.Variables().AppendJSON(key)
		key = strconv.AppendInt(key, int64(info.Selection(r.input.ParentIndexes[0]).Nodes[0].Position.Start), 10)
	}
	return string(key)
}

// perRequest lists the headers that transports and proxies change on every request, apart from tracing ids.
var perRequest = []string{"Content-Length", "Sec-Websocket-Key", "Cf-Ray"}

// Credentials is the caller. Nothing says which headers a resolver reads, so by default all of them count.
func (r *request) Credentials() string {
	caller := r.input.Caller
	var credentials []byte
	if caller.Verified() {
		credentials = caller.Claims.AppendJSON(value.AppendString(credentials, caller.Issuer))
	}
	if r.identify != nil {
		return string(credentials) + r.identify(caller.Header)
	}
	for _, name := range slices.Sorted(maps.Keys(caller.Header)) {
		if !credential.TellsApart(name) || slices.Contains(perRequest, name) {
			continue
		}
		for _, line := range caller.Header[name] {
			credentials = value.AppendString(append(credentials, name...), line)
		}
	}
	return string(credentials)
}

// newIdentifier names a caller by the part of [request.Credentials] that is the same for its reads and its writes.
func (b *Bindings) newIdentifier(cfg *config.Config) *resolvers.Identifier {
	id := &resolvers.Identifier{AnyHeader: true, Custom: b.identify, Claims: expr.Dependencies{{Input: expr.Claims, Member: "sub"}}}
	for _, name := range slices.Sorted(maps.Keys(cfg.Services)) {
		service := cfg.Services[name]
		id.Cookies, id.Declared = append(id.Cookies, service.ForwardCookies...), append(id.Declared, service.Credentials...)
	}
	return id
}
