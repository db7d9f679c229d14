package graph_test

import (
	"testing"
	"time"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/resolvers"
)

func (w *world) parts(t *testing.T, delivery graph.Delivery, query string) outcome {
	t.Helper()
	return w.run(t, graph.Request{Query: query, Delivery: delivery}, &resolvers.Caller{})
}

func TestDeferredFragmentsStartAtOnceAndLeaveAlone(t *testing.T) {
	w := newWorld(t, page, services{"core": slowPage["core"], "ads": slowPage["ads"], "news": {after: 2 * time.Second, code: resolvers.Unavailable}})
	const query = `{page{core ...@defer(label:"a"){core ads} ...@defer{news}}}`
	const degraded = `"extensions":{"degraded":[{"path":["page","news"],"code":"UNAVAILABLE","served":"FALLBACK"}]}`
	w.parts(t, graph.Incremental2022, query).expect(t,
		`1.5s {"data":{"page":{"core":1}},"hasNext":true}`,
		`2s {"incremental":[{"path":["page"],"data":{"news":[]}}],`+degraded+`,"hasNext":true}`,
		`3s {"incremental":[{"path":["page"],"label":"a","data":{"core":1,"ads":2}}],"hasNext":false}`,
	).expectCalls(t, "ads@0s core@0s news@0s")
	w.parts(t, graph.IncrementalV02, query).expect(t,
		`1.5s {"data":{"page":{"core":1}},"pending":[{"id":"0","path":["page"],"label":"a"},{"id":"1","path":["page"]}],"hasNext":true}`,
		`2s {"incremental":[{"id":"1","data":{"news":[]}}],`+degraded+`,"completed":[{"id":"1"}],"hasNext":true}`,
		`3s {"incremental":[{"id":"0","data":{"core":1,"ads":2}}],"completed":[{"id":"0"}],"hasNext":false}`,
	)
	w.query(t, query).expect(t, `1.6s {"page":{"core":1,"ads":null,"news":[]}} page.ads DEADLINE page.news DEADLINE FALLBACK`)
}

func TestANonNullFailureInADeferredFragmentKeepsWhatWasSent(t *testing.T) {
	w := newWorld(t, page, services{"box": {body: `{"id":1}`}, "stock": {after: 500 * ms, code: resolvers.NotFound}})
	const query = `{page{box{id}} ...@defer{page{box{stock}}}}`
	const errors = `"errors":[{"message":"Not found.","locations":[{"line":1,"column":35}],"path":["page","box","stock"],"extensions":{"code":"NOT_FOUND"}}]`
	w.parts(t, graph.Incremental2022, query).expect(t,
		`0s {"data":{"page":{"box":{"id":"1"}}},"hasNext":true}`,
		`500ms {"incremental":[{"path":[],"data":null,`+errors+`}],"hasNext":false}`)
	w.parts(t, graph.IncrementalV02, query).expect(t,
		`0s {"data":{"page":{"box":{"id":"1"}}},"pending":[{"id":"0","path":[]}],"hasNext":true}`,
		`500ms {"completed":[{"id":"0",`+errors+`}],"hasNext":false}`)
}

func TestStreamedItemsLeaveInOrderAsTheyAreReady(t *testing.T) {
	newWorld(t, shelf, services{
		"items": {body: `[{"id":1},{"id":2},{"id":3},{"id":4}]`}, "price": {body: "0"}, "price/3": {after: 2 * time.Second, body: "3"},
	}).parts(t, graph.Incremental2022, "{items @stream(initialCount:1){price}}").expect(t,
		`0s {"data":{"items":[{"price":0}]},"hasNext":true}`,
		`0s {"incremental":[{"path":["items",1],"items":[{"price":0}]}],"hasNext":true}`,
		`2s {"incremental":[{"path":["items",2],"items":[{"price":3},{"price":0}]}],"hasNext":false}`)
}

func TestDeferredCallsDoNotHoldUpThePage(t *testing.T) {
	w := newWorld(t, page, services{"ads": slowPage["ads"], "hasty": {after: 10 * ms, body: "1"}})
	w.pace = 1
	w.parts(t, graph.Incremental2022, "{page{...@defer{ads} hasty}}").expectCalls(t, "ads@0s hasty@0s")
}
