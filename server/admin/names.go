package admin

import (
	"cmp"
	"math"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/server/telemetry"
)

// NamedTraffic is the requests for the operations of one name, which usually means one page.
type NamedTraffic struct {
	// Name is "" for operations that have none. Type is "" too for the sum of the names that there was no room for.
	Name    string            `json:"name"`
	Type    ast.Operation     `json:"type"`
	Traffic telemetry.Traffic `json:"traffic"`
	// Lost is in order of field.
	Lost []LostField `json:"lost"`
}

// LostField counts the requests that an outage cost one field.
type LostField struct {
	Field   string `json:"field"`
	Service string `json:"service"`
	// Core is set for a field that is core wherever it can be reached, so those requests failed.
	Core  bool   `json:"core"`
	Count uint64 `json:"count"`
}

// byName lists the names with the most degraded requests first, and then the busiest.
func (p *project) byName(report telemetry.Report) []NamedTraffic {
	list := []NamedTraffic{}
	for _, named := range report.ByName {
		lost := []LostField{}
		for key, count := range named.Lost {
			lost = append(lost, LostField{key.Field, key.Service, p.targets.IsAlwaysCore(key.Field), count})
		}
		slices.SortFunc(lost, func(a, b LostField) int {
			return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Service, b.Service))
		})
		list = append(list, NamedTraffic{named.Name, named.Kind, named.Traffic, lost})
	}
	degraded := func(n NamedTraffic) float64 { return math.Round(n.Traffic.Degraded * float64(n.Traffic.Count)) }
	slices.SortFunc(list, func(a, b NamedTraffic) int {
		return cmp.Or(cmp.Compare(degraded(b), degraded(a)), cmp.Compare(b.Traffic.Count, a.Traffic.Count), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Type, b.Type))
	})
	return list
}
