package graph_test

import (
	"testing"
	"time"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

const ms = time.Millisecond

const page = `
type Query { page: Page! @value(jq: "{}") }
type Page {
  core: Int! CALL
  ads: Int CALL @timeout(after: "5s")
  news: [Int!] CALL @timeout(after: "5s") @fallback(value: [])
  hasty: Int CALL
  kept: Box CALL @timeout(after: "5s") @cache(staleIfError: "1h")
  box: Box CALL @timeout(after: "5s")
}
type Box { id: ID, must: Int!, stock: Int! CALL, box: Box CALL @timeout(after: "5s"), ads: Int CALL @timeout(after: "5s") }`

var slowPage = services{"core": {after: 1500 * ms, body: "1"}, "ads": {after: 3000 * ms, body: "2"}, "news": {after: 3000 * ms, body: "[3]"}}

func TestCallsRunAtOnce(t *testing.T) {
	newWorld(t, page, slowPage, func(o *graph.Options) { o.Deadline = 4 * time.Second }).
		query(t, "{page{core ads news}}").
		expect(t, `3s {"page":{"core":1,"ads":2,"news":[3]}}`).
		expectCalls(t, "ads@0s core@0s news@0s")
}

func TestNonCoreGetsAGraceAfterLateCore(t *testing.T) {
	newWorld(t, page, slowPage).query(t, "{page{core ads news}}").
		expect(t, `1.6s {"page":{"core":1,"ads":null,"news":[]}} page.ads DEADLINE page.news DEADLINE FALLBACK`)
}

func TestTimeoutsNeverAddUp(t *testing.T) {
	newWorld(t, page, services{"box": {after: 900 * ms, body: `{"id":1}`}}).query(t, "{page{box{box{ads}}}}").
		expect(t, `1.5s {"page":{"box":{"box":null}}} page.box.box DEADLINE`).
		expectCalls(t, "box/1@900ms box@0s") // the abandoned read starts nothing further
}

func TestACallThatIgnoresItsContextIsLeftOnTime(t *testing.T) {
	w := newWorld(t, page, services{"hasty": {after: time.Minute}, "core": {after: time.Minute}})
	w.query(t, "{page{hasty}}").expect(t, `1s {"page":{"hasty":null}} page.hasty TIMEOUT`)
	w.query(t, "{page{core}}").expect(t, `10s null page.core TIMEOUT`)
}

func TestCoreDeadlineBoundsCoreData(t *testing.T) {
	newWorld(t, page, slowPage, func(o *graph.Options) { o.CoreDeadline = time.Second }).
		query(t, "{page{ads core}}").expect(t, `1s null page.core DEADLINE`)
}

func TestStaleValuesStandInForOutagesOnly(t *testing.T) {
	w := newWorld(t, page, services{"kept": {after: time.Minute}, "news": {code: resolvers.Unauthenticated}})
	w.stale = map[string]string{"kept": `{"id":1}`}
	w.query(t, "{page{kept{id ads} news}}").
		expect(t, `1.5s {"page":{"kept":{"id":"1","ads":null},"news":null}} page.kept.ads DEADLINE, page.news UNAUTHENTICATED page.kept DEADLINE STALE`).
		expectCalls(t, "kept@0s news@0s")
	w.services["kept"] = reply{code: resolvers.Forbidden}
	w.query(t, "{page{kept{id}}}").expect(t, `0s {"page":{"kept":null}} page.kept FORBIDDEN`)
}

func TestNothingWaitsForWhatCannotBeSent(t *testing.T) {
	w := newWorld(t, page, services{
		"box":   {body: `{"id":1,"must":"one"}`},
		"stock": {after: 5 * ms, code: resolvers.UpstreamError},
		"core":  {after: 5 * ms, body: `"one"`},
		"ads":   {after: time.Second, body: "2"},
	})
	w.query(t, "{page{box{ads stock}}}").expect(t, `5ms {"page":{"box":null}} page.box.stock UPSTREAM_ERROR`)
	w.query(t, "{page{box{ads must}}}").expect(t, `25ms {"page":{"box":null}} page.box.must BAD_UPSTREAM_DATA`)
	w.query(t, "{page{ads core}}").expect(t, `30ms null page.core BAD_UPSTREAM_DATA`)
}

func TestAPanicCostsOneField(t *testing.T) {
	newWorld(t, page, services{"core": {body: "1"}, "ads": {code: resolvers.Internal}}).
		query(t, "{page{core ads}}").expect(t, `0s {"page":{"core":1,"ads":null}} page.ads INTERNAL`)
}

const shelf = `
type Query { items: [Item!]! CALL }
type Item { id: ID!, maker: Item CALL, owner: Item BATCH, price: Int! CALL, note: Int CALL }`

var items = reply{body: `[{"id":1},{"id":2},{"id":3}]`}

func TestItemsDoNotWaitForASlowSibling(t *testing.T) {
	newWorld(t, shelf, services{
		"items": items, "maker/1": {after: 500 * ms, body: `{"id":7}`}, "maker": {after: 10 * ms, body: `{"id":8}`}, "note": {body: "0"},
	}).query(t, "{items{maker{note}}}").
		expectCalls(t, "items@0s maker/1@0s maker/2@0s maker/3@0s note/7@500ms note/8@10ms")
}

func TestABatchLeavesWhenItsParentsAreKnownOrAfterTenMilliseconds(t *testing.T) {
	w := newWorld(t, shelf, services{
		"items": items, "owner": {body: "[]"},
		"maker/1": {after: 1 * ms, body: `{"id":7}`}, "maker/2": {after: 2 * ms, body: `{"id":8}`}, "maker/3": {after: 4 * ms, body: `{"id":"7"}`},
	})
	w.query(t, "{items{owner{id}}}").expectCalls(t, "items@0s owner?[1,2,3]@0s")
	w.query(t, "{items{maker{owner{id}}}}").expectCalls(t, "items@0s maker/1@0s maker/2@0s maker/3@0s owner?[7,8]@4ms")
	w.services["maker/3"] = reply{after: 500 * ms, body: `{"id":9}`}
	w.query(t, "{items{maker{owner{id}}}}").expectCalls(t, "items@0s maker/1@0s maker/2@0s maker/3@0s owner?[7,8]@11ms owner?[9]@500ms")
}

func TestFanOutIsPacedAndCoreDoesNotQueueBehindNonCore(t *testing.T) {
	w := newWorld(t, shelf, services{"items": items, "note": {after: 400 * ms, body: "0"}, "price": {after: 10 * ms, body: "1"}})
	w.pace = 2
	w.query(t, "{items{note price}}").
		expect(t, `800ms {"items":[{"note":0,"price":1},{"note":0,"price":1},{"note":0,"price":1}]}`).
		expectCalls(t, "items@0s note/1@0s note/2@0s note/3@400ms price/1@0s price/2@0s price/3@10ms")
}

func TestLimitsOnCallsAndResponses(t *testing.T) {
	s := services{"items": items, "note": {body: "0"}}
	newWorld(t, shelf, s, func(o *graph.Options) { o.Limits.Calls = 3 }).query(t, "{items{note}}").
		expect(t, `0s {"items":[{"note":0},{"note":0},{"note":null}]} items.2.note LIMIT_EXCEEDED`)
	small := newWorld(t, shelf, s, func(o *graph.Options) { o.Limits.Response = 200 })
	small.query(t, "{items{a:id b:id c:id d:id e:id f:id g:id h:id i:id}}").expect(t, `0s null LIMIT_EXCEEDED`)
}

const till = `
type Query { ok: Int CALL }
type Mutation {
  buy: Order @http(service: "s", post: "/")
  pay: Order! @http(service: "s", post: "/")
}
type Subscription { orders: Order CALL }
type Order { id: ID, note: Int CALL @timeout(after: "5s") }`

func TestMutationsRunInOrderAndTheDeadlineCountsFromEachResult(t *testing.T) {
	newWorld(t, till, services{
		"buy": {after: 20 * time.Second, body: `{"id":1}`}, "pay": {after: time.Second, body: `{"id":1}`}, "note": {after: 3 * time.Second},
	}).query(t, "mutation{buy{note} pay{note}}").
		expect(t, `24s {"buy":{"note":null},"pay":{"note":null}} buy.note DEADLINE, pay.note DEADLINE`).
		expectCalls(t, "buy@0s note/1@20s note/1@22.5s pay@21.5s")
}

func TestWritesThatMustNotRun(t *testing.T) {
	w := newWorld(t, till, services{"pay": {code: resolvers.Conflict}})
	w.query(t, "mutation{pay{id} buy{id}}").expect(t, `0s null pay CONFLICT`).expectCalls(t, "pay@0s")
	w.run(t, graph.Request{Query: "mutation{a:buy{id} b:buy{id}}"}, &resolvers.Caller{IdempotencyKey: "k"}).
		expect(t, `0s null IDEMPOTENCY_KEY_REUSED`).expectCalls(t, "")
}

func TestEachEventHasItsOwnCallsAndDeadline(t *testing.T) {
	newWorld(t, till, services{"orders": {body: `[{"id":1},{"id":2},{"id":1}]`}, "note/1": {body: "5"}, "note/2": {after: 3 * time.Second}}).
		query(t, "subscription{orders{note}}").
		expect(t, `1m0s {"orders":{"note":5}}`, `2m1.5s {"orders":{"note":null}} orders.note DEADLINE`, `3m0s {"orders":{"note":5}}`).
		expectCalls(t, "note/1@1m0s note/1@3m0s note/2@2m0s")
}

func TestAuthHoldsOnEveryPath(t *testing.T) {
	w := newWorld(t, `
		type Query { things: [Thing] CALL, salary: Int CALL @auth(scopes: ["hr"]) @fallback(value: 0) }
		interface Thing { id: ID, pin: Int @auth }
		type Open implements Thing { id: ID, pin: Int }
		type Closed implements Thing @auth(scopes: ["hr"]) { id: ID, pin: Int }`,
		services{"things": {body: `[{"__typename":"Open","id":1,"pin":2},{"__typename":"Closed","id":3,"pin":4}]`}, "salary": {body: "5"}})
	request := graph.Request{Query: "{salary things{id ...on Open{pin}}}"}
	claims := value.NewObject()
	w.run(t, request, &resolvers.Caller{}).
		expect(t, `0s {"salary":null,"things":[{"id":"1","pin":null},null]} salary UNAUTHENTICATED, things.0.pin UNAUTHENTICATED, things.1 UNAUTHENTICATED`).
		expectCalls(t, "things@0s")
	w.run(t, request, &resolvers.Caller{Claims: claims}).
		expect(t, `0s {"salary":null,"things":[{"id":"1","pin":2},null]} salary FORBIDDEN, things.1 FORBIDDEN`)
	w.run(t, request, &resolvers.Caller{Claims: claims, Scopes: []string{"hr"}}).
		expect(t, `0s {"salary":5,"things":[{"id":"1","pin":2},{"id":"3"}]}`)
}

func TestARowWithSeveralKeysJoinsEachParentOnce(t *testing.T) {
	newWorld(t, `type Query { items: [Item!]! CALL } type Item { n: Int, tags: [Item!] BATCH }`,
		services{"items": items, "tags": {body: `[{"id":[1,"1",2],"n":7},{"id":1,"n":8}]`}}).
		query(t, "{items{tags{n}}}").expect(t, `0s {"items":[{"tags":[{"n":7},{"n":8}]},{"tags":[{"n":7}]},{"tags":[]}]}`)
}
