package speed

import (
	"context"
	"strconv"

	"github.com/mainstay/mainstay/bench/harness"
)

// The queries that other benchmarks use too.
const (
	ListQuery   = `{ posts { id title } }`
	NestedQuery = `{ posts { id title user { id name } } }`
	PageQuery   = `{ post(id: 1) { id title body user { id name email } comments { id name body } albums { id title } } }`
)

const pageAnswer = `{post: (.posts[0] | {id, title, body,
	user: (author | {id, name, email}),
	comments: [$blog.comments[] | {id, name, body}],
	albums: [$blog.albums[] | {id, title}]})}`

const (
	largeQuery  = `{ photos { id title url thumbnailUrl } }`
	largeAnswer = `{photos: [.photos[] | {id, title, url, thumbnailUrl}]}`
)

func mainstay(schema string) harness.Contender {
	return harness.Mainstay("bench/speed/mainstay/mainstay.yaml", "SCHEMA="+schema)
}

func tailcall(schema string) harness.Contender {
	return harness.Tailcall("bench/peers/tailcall/" + schema)
}

func mercurius(env ...string) harness.Contender {
	return harness.Mercurius("bench/peers/mercurius/blog.js", env...)
}

func gqlgen() harness.Contender { return harness.GoProgram("gqlgen", 8083, "bench/peers/gqlgen") }

func restWorkloads(_ context.Context, f *fixture) ([]harness.Workload, error) {
	all := []harness.Contender{mainstay("blog.graphqls"), tailcall("blog.graphql"), mercurius(), gqlgen()}

	list := f.workload("list", 1, ListQuery, `{posts: [.posts[] | {id, title}]}`, all...)
	nested := f.workload("nested", 11, NestedQuery,
		`{posts: [.posts[] | {id, title, user: (author | {id, name})}]}`, all...)
	batch := f.workload("batch", 2, `{ posts { id title batchedUser { id name } } }`,
		`{posts: [.posts[] | {id, title, batchedUser: (author | {id, name})}]}`, all...)
	page := f.workload("page", 4, PageQuery, pageAnswer, all...)
	large := f.workload("large", 1, largeQuery, largeAnswer, all...)

	workloads := []harness.Workload{list, nested, batch, page, large}
	for i := range workloads {
		workloads[i].Headline = true
	}
	smallest := f.workload("smallest", 1, `{ post(id: 1) { id } }`, `{post: {id: 1}}`, all...)
	smallest.Charted = true
	return append(workloads, smallest, hot(list), hot(nested), hot(page), cached(page)), nil
}

// hot sends one caller's request over and over, to the gateways that can share calls in flight.
func hot(w harness.Workload) harness.Workload {
	w.Name = "hot-" + w.Name
	w.Contenders = []harness.Contender{mainstay("hot.graphqls"), tailcall("blog.graphql")}
	w.Caller = func(int64) string { return "Bearer everyone" }
	w.Shared = true
	return w
}

// cached serves a workload from the cache. Its callers take turns, so that no two requests share an execution.
func cached(w harness.Workload) harness.Workload {
	w.Name = "cached-" + w.Name
	w.Contenders = []harness.Contender{mainstay("cached.graphqls")}
	w.Caller = func(n int64) string { return "Bearer " + strconv.FormatInt(n%500, 10) }
	w.Shared = true
	return w
}
