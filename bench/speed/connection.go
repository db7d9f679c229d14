package speed

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/mainstay/mainstay/bench/harness"
)

// cursor matches a cursor in a response. Each gateway writes its own.
var cursor = regexp.MustCompile(`("cursor"|"endCursor"):"[^"]+"`)

// connection reads 70 edges of a Relay connection, from a service that has two pages of 50 rows.
func connection(_ context.Context, f *fixture) ([]harness.Workload, error) {
	for page := range 2 {
		body, err := json.Marshal(map[string]any{"rows": f.data.Posts[50*page:][:50], "more": page == 0})
		if err != nil {
			return nil, err
		}
		if err := f.service.Put(fmt.Sprintf("/pages/%d.json", page+1), body); err != nil {
			return nil, err
		}
	}
	w := f.workload("connection", 2, `{ articles(first: 70) { edges { cursor node { id title } } pageInfo { hasNextPage endCursor } } }`,
		`{articles: {edges: [.posts[:70][] | {cursor: "any", node: {id, title}}], pageInfo: {hasNextPage: true, endCursor: "any"}}}`,
		mainstay("wide.graphqls"), harness.Mercurius("bench/peers/mercurius/wide.js"))
	answers := w.Check
	w.Check = func(body []byte) error { return answers(cursor.ReplaceAll(body, []byte(`$1:"any"`))) }
	return []harness.Workload{w}, nil
}
