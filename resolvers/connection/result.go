package connection

import (
	"fmt"

	"github.com/mainstay/mainstay/internal/buffer"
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
	nodes *buffer.Buffer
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
		from := len(*r.nodes) + len(",")
		*r.nodes = rows.Index(i).AppendJSON(append(*r.nodes, ','))
		r.end.skip++
		r.edges = append(r.edges, edge{from, len(*r.nodes), r.end})
	}
	return false
}

// reply returns the connection with all its members, of which the schema's type picks some.
func (r *result) reply(hasNext bool) *resolvers.Reply {
	scratch := buffer.Get()
	defer scratch.Release()
	text, nodes := append(*scratch, `{"edges":[`...), *r.nodes
	first := r.end
	for i, e := range r.edges {
		if i == len(r.edges)-1 {
			e.after = r.end
		}
		if i == 0 {
			first = e.after
		} else {
			text = append(text, ',')
		}
		text = r.appendCursor(append(text, `{"cursor":`...), e.after)
		text = append(append(append(text, `,"node":`...), nodes[e.from:e.to]...), '}')
	}
	text = append(append(text, `],"nodes":[`...), nodes[min(1, len(nodes)):]...)

	startCursor, endCursor := []byte("null"), []byte("null")
	if len(r.edges) > 0 {
		startCursor = r.appendCursor(nil, first)
	}
	if len(r.edges) > 0 || hasNext { // even with no rows, a client needs a cursor to go on from
		endCursor = r.appendCursor(nil, r.end)
	}
	*scratch = fmt.Appendf(text, `],"totalCount":%s,"pageInfo":{"hasNextPage":%t,"hasPreviousPage":%t,"startCursor":%s,"endCursor":%s}}`,
		r.total, hasNext, r.start.offset+r.start.skip > 0, startCursor, endCursor)
	body := value.FromJSON(value.Copy(*scratch))
	return &resolvers.Reply{Body: body, Document: body, CacheControl: r.cacheControl}
}

// appendCursor appends a cursor as a JSON string.
func (r *result) appendCursor(dst []byte, at position) []byte {
	return append(r.cursors.appendEncoded(append(dst, '"'), at), '"')
}
