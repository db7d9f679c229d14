package schema

import (
	"strconv"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/expr"
)

// buildProtections reads the directives that say how a field's call is made, and what stands in for it.
func (l *loader) buildProtections(f *Field, on uses) {
	if service := l.cfg.Services[f.Service]; service != nil {
		f.Timeout = service.Timeout
	}
	if u := on["timeout"]; u != nil && l.needsCall(f, u) {
		f.Timeout, f.ownTimeout = u.delay("after"), true
	}
	if u := on["hedge"]; u != nil && l.needsRead(f, u) {
		f.Hedge = u.delay("after")
		if timeout := f.TimeoutFor(f.IsCore()); f.Hedge >= timeout {
			u.warn("after", "Hedge sooner, or raise the timeout.", "comes after the call has timed out, at %v", timeout)
		}
	}
	if u := on["cache"]; u != nil && l.needsRead(f, u) {
		f.Cache = buildCache(f, u, on["batch"] != nil)
	}
	if u := on["batch"]; u != nil && l.needsRead(f, u) {
		f.Batch = l.buildBatch(f, u)
	}
	if u := on["connection"]; u != nil && l.needsRead(f, u) {
		f.Connection = l.buildConnection(f, u)
	}
	if u := on["fallback"]; u != nil {
		l.buildFallback(f, u)
	} else if f.Root == ast.Query && !f.IsCore() {
		l.warn(f.Def.Position, "Add @core if the page needs it. If it does not, say what stands in for it with @fallback.",
			"%s is nullable, so it and all beneath it are non-core: cut off at the deadline and shed under load", f.Coordinate)
	}
}

// needsCall reports whether the field makes a call for u to act on.
func (l *loader) needsCall(f *Field, u *use) bool {
	if f.Source != nil {
		return true
	}
	if f.Federated {
		u.fail("", "Move it to the nearest field above whose type has a @key.", "has no effect, because no subgraph can be asked for %s alone", f.Coordinate)
		return false
	}
	// Which fields Go fills is known only to the generated code.
	mayBeGo := l.goCode.trusted && l.goCode.project && f.Value == nil
	if !mayBeGo && l.onField[f.Def][unknownDirective] == nil {
		u.fail("", "Move it to the field that has the @http, or other source.", "has no effect, because %s makes no call", f.Coordinate)
	}
	return false
}

// needsRead reports whether the field's call may be repeated or shared.
func (l *loader) needsRead(f *Field, u *use) bool {
	switch {
	case !l.needsCall(f, u):
	case f.IsWrite():
		u.fail("", "Remove it.", "is for reads: a write is sent once, and never shared")
	case f.Root == ast.Subscription:
		u.fail("", "Remove it.", "does not apply to a subscription's stream")
	case f.Capabilities().UsesStore:
		u.fail("", "Remove it.", "does not apply to @result or @token, whose answers are never shared")
	default:
		return true
	}
	return false
}

func buildCache(f *Field, u *use, isBatch bool) *Cache {
	inputs := fieldInputs
	if isBatch {
		inputs |= expr.Keys
	}
	return &Cache{
		TTL: u.duration("ttl"), StaleWhileRevalidate: u.duration("staleWhileRevalidate"), StaleIfError: u.duration("staleIfError"),
		Tags: u.expr(f, "tags", inputs),
	}
}

func (l *loader) buildBatch(f *Field, u *use) *Batch {
	b := &Batch{
		Key:    u.expr(f, "key", fieldInputs).RequireClaims(),
		Match:  u.expr(f, "match", callerInputs),
		Next:   u.expr(f, "next", callerInputs|expr.Keys|expr.Response),
		Window: u.duration("window"),
	}
	if b.Max, _ = strconv.Atoi(u.text("max")); b.Max < 1 && u.has("max") {
		u.fail("max", "Leave it out for batches of 100.", "must be at least 1")
	}
	if f.Capabilities().ReadsAnything {
		u.fail("", "Use @goField(batch: true), or a loader in the resolver.", "does not apply to a Go resolver")
	} else if l.hasValidSource(f) && f.RequestInputs()&expr.Keys == 0 {
		u.fail("", `Send the keys, as in get: "/sellers?id={$keys}".`, "needs a request that reads $keys")
	}
	if b.Next != nil && !f.Capabilities().FollowsLinks {
		u.fail("next", "Remove it, and keep max within one page.", "works only with @http")
	}
	return b
}
