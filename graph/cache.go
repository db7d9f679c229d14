package graph

import (
	"hash/maphash"
	"strings"
	"sync/atomic"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/mainstay/mainstay/graph/document"
	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/internal/memo"
	"github.com/mainstay/mainstay/internal/value"
)

const (
	queryCacheBytes = 32 << 20
	// The memory that a byte of query text and a planned field take, roughly.
	bytesPerText, bytesPerField = 40, 500
	denseText                   = 256 << 10
	// seenOnce is how many queries that came only once are remembered, at most.
	seenOnce = 1 << 14
	// maxVariants is how many plans one query keeps.
	maxVariants = 32
)

// query is a valid document with the plans made from it so far.
type query struct {
	text     string
	doc      *document.Document
	variants atomic.Pointer[[]variant]
	weighed  atomic.Int64 // the planned fields that the cache knows of
}

// weight estimates the query's memory. limits.tokens bounds a document, so a very long one is mostly strings.
func (q *query) weight() int {
	return min(len(q.text), denseText)*bytesPerText + 2*len(q.text) + int(q.weighed.Load())*bytesPerField
}

// variant is an operation's plan for one state of its conditions.
type variant struct {
	def         *ast.OperationDefinition
	incremental bool
	states      string
	routing     string
	plan        *plan.Plan
}

// queryCache keeps a query from the second time that it comes. Clients that write
// their values into the text never repeat one, and would fill it with plans for
// the collector to walk, which shows on the `cold` row of scripts/bench wide.
type queryCache struct {
	memo.Table[*query]
	seed maphash.Seed
	seen []atomic.Uint32
}

func newQueryCache() queryCache {
	weigh := func(_ string, q *query) int { return q.weight() }
	return queryCache{memo.New(queryCacheBytes, weigh), maphash.MakeSeed(), make([]atomic.Uint32, seenOnce)}
}

// seenBefore notes a query, and reports whether it is likely to have been noted already.
func (c *queryCache) seenBefore(text string) bool {
	hash := maphash.String(c.seed, text)
	mark := uint32(hash >> 32)
	return c.seen[hash%seenOnce].Swap(mark) == mark
}

func (e *Engine) query(text string, payer *budget.Budget) (*query, gqlerror.List) {
	if q, ok := e.queries.Get(text); ok {
		return q, nil
	}
	text = strings.Clone(text) // it may be a small part of a large request
	reader := e.reader
	reader.Pace = payer.Pacer()
	doc, errs := reader.Read(text)
	if errs != nil {
		return nil, errs
	}
	q := &query{text: text, doc: doc}
	q.variants.Store(new([]variant))
	return q, nil
}

// plan returns the operation's plan, and keeps the query in the cache at its true weight.
func (e *Engine) plan(q *query, op *Operation) *plan.Plan {
	def, variables, incremental, routing := op.def, op.variables, op.request.Delivery != Whole, e.routing(op.request.Drills)
	routingKey := routing.Key()
	states := make([]byte, 0, 32)
	for _, name := range q.doc.Conditions {
		states = append(states, stateOf(variables.Get(name)))
	}
	var found *plan.Plan
	variants, size := *q.variants.Load(), 0
	for i := range variants {
		v := &variants[i]
		size += v.plan.Size()
		if v.def == def && v.incremental == incremental && v.states == string(states) && v.routing == routingKey {
			found = v.plan
		}
	}
	if found == nil {
		found = e.planner.Plan(def, conditions(q.doc, variables), incremental, routing, op.budget.Pacer())
		size += found.Size()
		kept := variants[:min(len(variants), maxVariants-1)]
		q.variants.Store(new(append([]variant{{def, incremental, string(states), routingKey, found}}, kept...)))
	}
	// Plans grow as they meet new types, so this is not for new plans only.
	if weight := int64(size + 1); weight > q.weighed.Load() {
		if isNew := q.weighed.Swap(weight) == 0; !isNew || e.queries.seenBefore(q.text) {
			e.queries.Set(q.text, q)
		}
	}
	return found
}

func stateOf(condition value.Value) byte {
	switch {
	case !condition.Exists():
		return '-'
	case condition.Truthy():
		return 't'
	}
	return 'f'
}

// conditions copies the variables that a plan depends on, so that it keeps nothing else of a request.
func conditions(doc *document.Document, variables value.Value) value.Value {
	var given []value.Pair
	for _, name := range doc.Conditions {
		if v := variables.Get(name); v.Exists() {
			given = append(given, value.Pair{Name: name, Value: value.NewBool(v.Truthy())})
		}
	}
	return value.FromJSON(value.NewObject(given...).AppendJSON(nil))
}
