package harness

import (
	"cmp"
	"fmt"
	"html"
	"os"
	"slices"
	"strings"
)

// The chart's measures, in pixels.
const (
	chartWidth, labelWidth, longestBar = 720, 130, 420
	titleHeight, rowHeight, barHeight  = 44, 42, 15
)

// saveChart writes an SVG of the charted rows, each with our CPU time beside the best peer's.
func saveChart(file string, rows []row) error {
	var bars strings.Builder
	y := titleHeight
	for _, row := range rows {
		at := slices.IndexFunc(row.results, func(r result) bool { return r.contender == Ours })
		if !row.charted || at < 0 || len(row.results) < 2 {
			continue
		}
		ours, peers := row.results[at], slices.Delete(slices.Clone(row.results), at, at+1)
		best := slices.MinFunc(peers, func(a, b result) int { return cmp.Compare(a.cpu, b.cpu) })
		fmt.Fprintf(&bars, `<text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", labelWidth-10, y+barHeight+5, html.EscapeString(row.workload))
		for i, r := range []result{ours, best} {
			top, width := y+i*(barHeight+1), int(longestBar*r.cpu/max(ours.cpu, best.cpu))
			fmt.Fprintf(&bars, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`, labelWidth, top, width, barHeight, []string{"#0b6bcb", "#b8c0c8"}[i])
			fmt.Fprintf(&bars, `<text x="%d" y="%d">%s, %s µs</text>`+"\n", labelWidth+width+6, top+barHeight-3, html.EscapeString(r.contender), Number(r.cpu))
		}
		y += rowHeight
	}
	const page = `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="10" y="24" font-size="15" font-weight="bold">CPU per request, beside the fastest peer. Shorter is better.</text>
%s</svg>
`
	return os.WriteFile(file, fmt.Appendf(nil, page, chartWidth, y, bars.String()), 0o644)
}
