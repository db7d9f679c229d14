package speed

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/mainstay/mainstay/bench/harness"
)

// streams has a deferred page, and a subscription that relays 100 events and ends. Ours runs alone.
func streams(_ context.Context, f *fixture) ([]harness.Workload, error) {
	deferred := f.workload("defer", 4, `{ post(id: 1) { id title body user { id name email }
		... @defer { comments { id name body } } ... @defer { albums { id title } } } }`, pageAnswer, mainstay("blog.graphqls"))
	deferred.Accept = "multipart/mixed;deferSpec=20220824"
	deferred.Check = holds(`"hasNext":false`, f.data.Posts[0].Title, f.data.Users[0].Email, f.data.Comments[4].Name, f.data.Albums[9].Title)

	var lines bytes.Buffer
	var events []string
	for _, post := range f.data.Posts {
		if err := json.NewEncoder(&lines).Encode(post); err != nil {
			return nil, err
		}
		events = append(events, fmt.Sprintf(`{"data":{"published":{"id":%d,"title":%q}}`, post.ID, post.Title))
	}
	subscription := f.workload("subscription", 1, `subscription { published { id title } }`, `null`, mainstay("wide.graphqls"))
	subscription.Accept, subscription.Check = "text/event-stream", holds(append(events, "event: complete")...)

	return []harness.Workload{deferred, subscription}, f.service.Put("/published.ndjson", lines.Bytes())
}

// holds returns a check that a stream has every one of the texts, in any order, and no error.
func holds(texts ...string) func([]byte) error {
	return func(body []byte) error {
		if bytes.Contains(body, []byte(`"errors"`)) {
			return fmt.Errorf("the stream has an error: %s", harness.Excerpt(body))
		}
		for _, text := range texts {
			if !bytes.Contains(body, []byte(text)) {
				return fmt.Errorf("the stream lacks %s: %s", text, harness.Excerpt(body))
			}
		}
		return nil
	}
}
