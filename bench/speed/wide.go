package speed

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/mainstay/mainstay/bench/harness"
)

// Wide runs workloads that show where Mainstay does worst.
var Wide = command("wide", "the same measures on unusual operations, replies and settings", unusualReplies, streams, observed,
	transports, connection, sharedCache, coldFederated)

// depth is how far the reply of "deep" nests.
const depth = 12

func unusualReplies(_ context.Context, f *fixture) ([]harness.Workload, error) {
	pretty, err := json.MarshalIndent(f.data.Posts, "", "    ")
	if err != nil {
		return nil, err
	}
	put := func(path, program string) error {
		body, err := json.Marshal(f.jq(program))
		if err != nil {
			return err
		}
		// As Python and PHP write text: ASCII only, with each slash escaped.
		escaper := strings.NewReplacer("é", `\u00e9`, "港", `\u6e2f`, "🌊", `\ud83c\udf0a`, "/", `\/`)
		return f.service.Put(path+".json", []byte(escaper.Replace(string(body))))
	}
	const (
		escaped = `[.posts[] | .title |= gsub(" "; "\"é/港\t🌊\\")]`
		threads = `[.posts[] | {id, title} as $post | reduce range(%d) as $_ ($post + {reply: null}; $post + {reply: .})]`
		feed    = `[.posts[] | if .id % 2 == 0 then {__typename: "Article", id, title} else {__typename: "Picture", id, url: $blog.photos[.id].url} end]`
	)
	err = errors.Join(
		f.service.Put("/pretty.json", pretty),
		put("/escaped", escaped),
		put("/threads", fmt.Sprintf(threads, depth)),
		put("/feed", feed),
		put("/items", `[range(1000) | {id: ., sellerId: (. % 50)}]`),
	)

	ours, node := mainstay("wide.graphqls"), harness.Mercurius("bench/peers/mercurius/wide.js")
	all := []harness.Contender{ours, tailcall("wide.graphql"), node}

	cold := f.workload("cold", 4, PageQuery, pageAnswer, mainstay("blog.graphqls"), tailcall("blog.graphql"), mercurius())
	cold.Vary = func(query string, n int64) string { return fmt.Sprintf("query Page%d %s", n, query) }

	degraded := f.workload("degraded", 0, `{ items { id seller { name } } }`, `null`, ours, node)
	degraded.Check, degraded.CallCount = allSellersFail, nil // the breaker decides how many calls there are

	return []harness.Workload{
		cold,
		f.workload("pretty", 1, `{ pretty { id title } }`, `{pretty: [.posts[] | {id, title}]}`, all...),
		f.workload("escapes", 1, `{ escaped { id title } }`, `{escaped: (`+escaped+` | map({id, title}))}`, all...),
		f.workload("deep", 1, `{ threads `+strings.Repeat(`{ id title reply `, depth+1)+`{ id }`+strings.Repeat(` }`, depth+1)+` }`,
			`{threads: `+fmt.Sprintf(threads, depth)+`}`, all...),
		f.workload("union", 1, `{ feed { __typename ... on Article { id title } ... on Picture { id url } } }`, `{feed: `+feed+`}`, all...),
		f.workload("jq", 1, `{ summaries { id headline lines } }`,
			`{summaries: [.posts[] | select(.id % 2 == 0) | {id, headline: "\(.id). \(.title | ascii_upcase)", lines: (.body | split("\n") | length)}]}`, ours, node),
		degraded,
	}, err
}

// allSellersFail checks for 1,000 items, each with a null seller and an error. It
// only counts, since every response differs and parsing it would slow the load.
func allSellersFail(body []byte) error {
	if bytes.Count(body, []byte(`"seller":null`)) != 1000 || bytes.Count(body, []byte(`"path":["items",`)) != 1000 {
		return fmt.Errorf("not 1,000 degraded items: %s", harness.Excerpt(body))
	}
	return nil
}
