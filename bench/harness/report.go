package harness

import (
	"fmt"
	"math"
	"slices"
)

// row holds the results of one workload.
type row struct {
	workload string
	headline bool
	charted  bool
	results  []result
}

// result is one contender's medians, and the most memory that it had.
type result struct {
	contender string
	sample
	memory Memory
}

// measure is the subject of one table.
type measure struct {
	title        string
	of           func(result) float64
	moreIsBetter bool
}

func report(rows []row) {
	for _, m := range []measure{
		{"CPU per request, µs", func(r result) float64 { return r.cpu }, false},
		{"Requests a second", func(r result) float64 { return r.perSecond }, true},
		{"p99 latency, ms", func(r result) float64 { return r.p99 }, false},
		{"Peak memory, MB", func(r result) float64 { return float64(r.memory.Peak) / 1e6 }, false},
		{"Memory without the program's file, MB", func(r result) float64 { return float64(r.memory.Own) / 1e6 }, false},
		{"Upstream calls per request, under load", func(r result) float64 { return r.calls }, false},
	} {
		fmt.Print(m.table(rows))
	}
}

func (m measure) table(rows []row) *Table {
	var names []string
	for _, row := range rows {
		for _, r := range row.results {
			if !slices.Contains(names, r.contender) {
				names = append(names, r.contender)
			}
		}
	}
	table := NewTable(m.title, slices.Concat([]string{"Workload"}, names, []string{"Lead over the best peer"})...)

	var headlines []string
	product := 1.0
	for _, row := range rows {
		cells := make([]string, len(names)+1)
		for _, r := range row.results {
			cells[slices.Index(names, r.contender)] = Number(m.of(r))
		}
		if lead, ok := m.lead(row.results); ok {
			cells[len(names)] = Ratio(lead)
			if row.headline {
				headlines, product = append(headlines, row.workload), product*lead
			}
		}
		table.Add(append([]string{row.workload}, cells...)...)
	}
	if n := len(headlines); n > 1 {
		cells := make([]string, len(names)+2)
		cells[0] = fmt.Sprintf("geometric mean, %s to %s", headlines[0], headlines[n-1])
		cells[len(cells)-1] = Ratio(math.Pow(product, 1/float64(n)))
		table.Add(cells...)
	}
	return table
}

// lead returns how many times better ours is than the best of the others. Below 1, it is worse.
func (m measure) lead(results []result) (lead float64, ok bool) {
	i := slices.IndexFunc(results, func(r result) bool { return r.contender == Ours })
	if i < 0 || len(results) < 2 || m.of(results[i]) == 0 {
		return 0, false
	}
	lead = math.Inf(1)
	for j, peer := range results {
		ratio := m.of(peer) / m.of(results[i])
		if m.moreIsBetter {
			ratio = 1 / ratio
		}
		if j != i {
			lead = min(lead, ratio)
		}
	}
	return lead, true
}
