package failure

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/mainstay/mainstay/bench/harness"
)

// variantInputs take the inputs of the first table through other sources, transports and shapes.
func variantInputs() []input {
	const memoryLimit = 512 << 20
	noMemory := refusedBy("limits.memory", refusalTarget)
	// reads asks for 2,000 large replies from a field.
	reads := func(name, title, field string) input {
		return input{name: name, title: title, play: sends(1, query(numbered(2000, "a#: "+field+" { id } ")), noMemory)}
	}
	streamed := func(accept string, body []byte, expect expectation) func(context.Context, *greedyClient) (figure, error) {
		return func(ctx context.Context, c *greedyClient) (figure, error) {
			c.accept = accept
			return sends(1, body, expect)(ctx, c)
		}
	}
	// zeros is a request of nearly limits.body, with as many values as fit.
	zeros := fmt.Appendf(nil, `{"query": "query($f: JSON!) { slow(id: @@) { id } search(filter: $f) { id } }", "variables": {"f": {"n": [%s0]}}}`,
		strings.Repeat("0,", 1_000_000))
	return []input{
		reads("huge-replies", "replies of 30 MB", "report(id: #, megabytes: 30)"),
		reads("chunked", "chunked replies of 30 MB", `report(id: #, megabytes: 30, framing: "chunked")`),
		reads("gzip", "replies that inflate to 30 MB", `report(id: #, megabytes: 30, framing: "gzip")`),
		reads("cache", "1 MB replies under `@cache`", "cachedReport(id: @@000#)"),
		reads("grpc", "gRPC replies of 1 MB", "grpcReport(id: #)"),
		reads("huge-grpc", "gRPC replies of 30 MB", "grpcReport(id: #, megabytes: 30)"),
		{name: "graphql", title: "a batch of 50 GraphQL replies of 25 MB", play: sends(1, batchOf(50, "{"+numbered(25, "a#: graphqlReport(id: #) { id } ")+"}"), noMemory)},
		{name: "writes", title: "200 writes with replies of 8 MB", play: sends(1, harness.Request("mutation {"+numbered(200, "a#: publish(id: #) { id } ")+"}"), anything)},
		{
			name: "defer", title: "1 MB replies in 250 deferred fragments",
			play: streamed("multipart/mixed", query(numbered(250, "... @defer { a#: report(id: #) { text } b#: report(id: #000) { text } } ")), anything),
		},
		{name: "large-answers", title: "a batch with 50 non-core answers of 3 MB", play: sends(1, batchOf(50, "{ product(id: $$) { id } report(id: 1) { a: text b: text c: text } }"), coreData)},
		{name: "unread-replies", title: "100 queries for large replies on a WebSocket that is not read", play: func(ctx context.Context, c *greedyClient) (figure, error) {
			return c.sendAndStopReading(ctx, 100, query(numbered(30, "a#: report(id: #) { text } ")))
		}},
		{name: "variables", title: "2 MB of variables", play: sends(1, zeros, anything)},
		{name: "documents", title: "a batch of 50 new documents of 40 kB", play: sends(1, batchOf(50, "query Q@@_$$ { posts {"+numbered(4000, "a#: id ")+"} }"), anything)},
		{name: "core-slots", title: "a batch that asks for 5,000 slow core calls", play: sends(1, batchOf(50, "{"+numbered(100, "a#: slowCore(id: $$00#) { id } ")+"}"), anything)},
		{name: "many-batches", title: "`nested-batch` on 16 connections, in 512 MiB", memoryLimit: memoryLimit, play: sends(16, batchOf(50, nestedPosts), anything)},
		{
			name: "many-replies", title: "`large-replies` on 16 connections, in 512 MiB", memoryLimit: memoryLimit,
			play: sends(16, query(numbered(4000, "a#: report(id: #) { id } ")), anything),
		},
		{name: "many-variables", title: "`variables` on 64 connections, in 512 MiB", memoryLimit: memoryLimit, play: sends(64, zeros, anything), length: 4 * time.Second},
	}
}
