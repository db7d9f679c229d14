package cache

import (
	"time"

	"golang.org/x/time/rate"

	"github.com/mainstay/mainstay/guard/cache/internal/label"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

// propagationTime is how long another gateway's write may take to be seen here.
const propagationTime = 100 * time.Millisecond

// policy is how one field of one schema uses the cache.
type policy struct {
	*Cache
	*fieldState
	schema     *schema.Schema
	field      *schema.Field
	identifier *resolvers.Identifier
}

// fieldID names a field in any schema. A supergraph's has one for each subgraph.
type fieldID struct{ service, coordinate, route string }

// fieldState is what a field keeps across reloads.
type fieldState struct {
	route string
	// common holds the labels that all the field's answers have, and generations those labels' generations.
	common      label.Set
	generations []*label.Generation
	counts      counts
	warnings    rate.Sometimes
}

func (c *Cache) stateOf(field *schema.Field) *fieldState {
	id := fieldID{field.Service, field.Coordinate, routeOf(field)}
	state, known := c.fields.Load(id)
	if !known {
		common := label.NewSet(label.All, serviceLabel(field.Service), routeLabel(field))
		state, _ = c.fields.LoadOrStore(id, &fieldState{
			route: id.route, common: common, generations: c.labels.Watch(common), warnings: rate.Sometimes{Interval: time.Hour},
		})
	}
	return state.(*fieldState)
}

// routeOf returns what a field is purged by. Fields with one route may be answered by each other's calls, so they go together.
func routeOf(field *schema.Field) string {
	if field.Capabilities().SendsSelection {
		return field.Coordinate
	}
	return field.Source.Describe()
}

func routeLabel(field *schema.Field) label.Label {
	return label.Of("route", field.Service, routeOf(field))
}
func serviceLabel(service string) label.Label { return label.Of("service", service) }
func tagLabel(tag string) label.Label         { return label.Of("tag", tag) }

// callerLabel is the label of the untagged answers that a caller gets from a service.
func callerLabel(service string, identifier *resolvers.Identifier, caller *resolvers.Caller) label.Label {
	identity, _ := identifier.Identify(caller)
	return label.Of("caller", service, identity)
}

// labelsOf returns the labels of one answer, apart from the common ones.
func (p *policy) labelsOf(key itemKey, caller *resolvers.Caller) label.Set {
	if key.tags != "" {
		return key.tags
	}
	return label.NewSet(callerLabel(p.field.Service, p.identifier, caller))
}

// status says what has become of an answer. While other gateways' writes go unheard, it is soon taken to have expired.
func (p *policy) status(v label.Version, now time.Time) label.Status {
	status := v.Status(p.generations)
	if status == label.Current && !p.isUpToDate(now) && p.labels.Age(v, now) > propagationTime {
		return label.Expired
	}
	return status
}

func (c *Cache) isUpToDate(now time.Time) bool { return c.link == nil || c.link.IsUpToDate(now) }

// isPersonal reports whether a call's key holds proof of who its caller is, so that no other caller has the same key.
func (p *policy) isPersonal(call *resolvers.Call) bool {
	_, proven := p.identifier.Identify(call.Input.Caller)
	return proven
}

// warn logs why the field is not cached as its schema asks, at most once an hour.
func (p *policy) warn(message string, args ...any) {
	p.warnings.Do(func() { p.log.Warn(message, append([]any{"field", p.field.Coordinate}, args...)...) })
}
