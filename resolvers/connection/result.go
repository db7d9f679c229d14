package connection

import (
	"fmt"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// result gathers a connection. It copies its rows, so that it keeps no page in memory.
type result struct {
	cursors cursors
	// start is where the client asked to begin, and end is after the last row so far.
	start, end position
	// toSkip is how many rows are still to be passed over before start.
	toSkip int
	// nodes holds the rows' JSON, each after a comma.
	nodes []byte
	edges []edge
	total value.Value
	// cacheControl has that of every page.
	cacheControl resolvers.CacheControl
}

type edge struct {
	// from and to bound the row in nodes.
	from, to int
	after    position
}

// moveTo names the same end by a later page, which spares the next call the pages before that.
func (r *result) moveTo(p page) { r.end = position{page: p, skip: r.toSkip} }

// take adds a page's rows until there are first in all, and reports whether any were left.
func (r *result) take(rows value.Value, first int) (rowsLeft bool) {
	skipped := min(r.toSkip, rows.Len())
	r.toSkip -= skipped
	for i := skipped; i < rows.Len(); i++ {
		if len(r.edges) == first {
			return true
		}
		from := len(r.nodes) + len(",")
		r.nodes = rows.Index(i).AppendJSON(append(r.nodes, ','))
		r.end.skip++
		r.edges = append(r.edges, edge{from, len(r.nodes), r.end})
	}
	return false
}

// reply returns the connection with all its members, of which the schema's type picks some.
func (r *result) reply(hasNext bool) *resolvers.Reply {
	startCursor, endCursor := "null", "null"
	if len(r.edges) > 0 || hasNext { // even with no rows, a client needs a cursor to go on from
		endCursor = `"` + r.cursors.encode(r.end) + `"`
	}
	text := append(make([]byte, 0, 2*len(r.nodes)+64*len(r.edges)+256), `{"edges":[`...)
	for i, e := range r.edges {
		cursor := endCursor
		if i < len(r.edges)-1 {
			cursor = `"` + r.cursors.encode(e.after) + `"`
		}
		if i == 0 {
			startCursor = cursor
		} else {
			text = append(text, ',')
		}
		text = fmt.Appendf(text, `{"cursor":%s,"node":%s}`, cursor, r.nodes[e.from:e.to])
	}
	text = fmt.Appendf(text, `],"nodes":[%s],"totalCount":%s,"pageInfo":{"hasNextPage":%t,"hasPreviousPage":%t,"startCursor":%s,"endCursor":%s}}`,
		r.nodes[min(1, len(r.nodes)):], r.total, hasNext, r.start.offset+r.start.skip > 0, startCursor, endCursor)
	body := value.FromJSON(text)
	return &resolvers.Reply{Body: body, Document: body, CacheControl: r.cacheControl}
}
