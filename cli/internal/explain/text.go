package explain

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/vektah/gqlparser/v2/ast"
)

// barWidth is the width of the waterfall, in characters.
const barWidth = 24

// Title names the operation: "query Page".
func (r *Report) Title() string { return strings.TrimSpace(string(r.Kind) + " " + r.Name) }

// Text returns the report for people to read.
func (r *Report) Text() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s (%s)\n\n", r.Title(), r.File)
	if len(r.Calls) == 0 {
		return out.String() + "It makes no calls.\n"
	}
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	r.writeWaterfall(table)
	r.writeTimes(table)
	r.writeRepeats(table)
	r.writeCache(table)
	r.writeOutages(table)
	_ = table.Flush() // a strings.Builder never fails
	return out.String()
}

func (r *Report) writeWaterfall(w *tabwriter.Writer) {
	span := Duration(0)
	for _, call := range r.Calls {
		span = max(span, call.End)
	}
	fmt.Fprintf(w, "CALL\tSERVICE\tDATA\tTIMEOUT\t0%*s\tREQUEST\n", barWidth-1, span)
	for _, call := range r.Calls {
		kind, request := "non-core", call.Request
		if call.Core {
			kind = "core"
		}
		if call.Deferred {
			kind += ", deferred"
		}
		if call.Repeats != Once {
			request += map[Repeats]string{Batched: "  (batched)", PerItem: "  (N+1)", InGo: "  (for each item)"}[call.Repeats]
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\n", call.Path, call.Service, kind, call.Timeout, call.bar(span), request)
	}
}

// bar draws a call on a line that is span long. The shortest call still gets one cell.
func (c Call) bar(span Duration) string {
	cell := func(d Duration) int { return int(float64(d) / float64(max(span, 1)) * barWidth) }
	from := min(cell(c.Start), barWidth-1)
	to := max(cell(c.End), from+1)
	fill := "░"
	if c.Core {
		fill = "█"
	}
	return strings.Repeat("·", from) + strings.Repeat(fill, to-from) + strings.Repeat("·", barWidth-to)
}

func (r *Report) writeTimes(w *tabwriter.Writer) {
	subject := "Worst case"
	if r.Kind == ast.Subscription {
		subject += " for each event"
	}
	fmt.Fprintf(w, "\n%s: %s\n", subject, r.WorstCase)
	if r.CoreHealthy > 0 {
		fmt.Fprintf(w, "If only non-core calls are slow: %s\n", r.CoreHealthy)
	}
}

func (r *Report) writeRepeats(w *tabwriter.Writer) {
	repeated := slices.DeleteFunc(slices.Clone(r.Calls), func(c Call) bool { return c.Repeats != PerItem })
	if len(repeated) > 0 {
		fmt.Fprintln(w, "\nN+1 calls:")
	}
	for _, call := range repeated {
		fmt.Fprintf(w, "  %s calls %s for each item. Give %s a @batch whose request reads only $keys.\n", call.Path, call.Service, call.Field)
	}
}

func (r *Report) writeOutages(w *tabwriter.Writer) {
	fmt.Fprintln(w, "\nWhen a service is down:")
	for _, outage := range r.Outages {
		service, verdict := outage.Service, "page stays up"
		if outage.PageDown {
			verdict = "PAGE DOWN"
		}
		for _, loss := range outage.Losses {
			fmt.Fprintf(w, "  %s\t%s\t%s\n", service, verdict, loss)
			service, verdict = "", ""
		}
	}
	if slices.ContainsFunc(r.Calls, func(c Call) bool { return c.Service == goCode }) {
		fmt.Fprintf(w, "  %s stands for whichever services the Go resolvers call.\n", goCode)
	}
}

func (l Loss) String() string {
	text := l.Path + map[Served]string{Null: " is null", Fallback: " takes its fallback", Undelivered: " fails its deferred part"}[l.Served]
	if l.Path == "" {
		text = "all data" + text
	}
	if l.Cause != l.Path {
		text += ", because " + l.Cause + " fails"
	}
	if l.Stale {
		text += ", unless a stale value is cached"
	}
	return text
}
