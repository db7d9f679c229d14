package conformance

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/guard/store/storetest"
)

// forEverySourceWithTags is forEverySource for a test that starts its own gateways. Their
// schema caches each shelf's item under a tag, which `create` names by its argument.
func forEverySourceWithTags(t *testing.T, test func(start func(settings string) run)) {
	t.Parallel()
	for name, startSource := range sources {
		t.Run(name, func(t *testing.T) {
			b := &backend{testEnded: t.Context().Done()}
			s := startSource(t, b)
			lines := strings.Split(s.schema(), "\n")
			for i, line := range lines {
				if strings.HasPrefix(line, "  item: Item") {
					lines[i] += ` @cache(ttl: "1h", tags: "\"item:\" + .itemId")`
				} else if strings.HasPrefix(line, "  create(") {
					lines[i] += ` @invalidate(tags: "\"item:\" + $args.name")`
				}
			}
			test(func(settings string) run {
				return run{t, b, gatewaytest.Start(t, map[string]string{
					"schema.graphqls": strings.Join(lines, "\n"),
					"mainstay.yaml":   "deadline: 10s\nservices: {s: {url: '" + s.url + "', forward: [authorization], timeout: 10s" + s.settings + "}}\n" + settings,
				}, s.options...)}
			})
		})
	}
}

// calls returns how many calls a query makes for a user, and checks its data.
func (r run) calls(user, query, data string) int32 {
	r.Helper()
	before := r.backend.calls.Load()
	r.expect(query, strings.ReplaceAll(data, "USER", user), "", "Authorization", user)
	return r.backend.calls.Load() - before
}

const (
	oneItem, oneItemData = `{cached(id: 1) {n: name id}}`, `{"cached":{"n":"USER1","id":"1"}}`
	shelved              = `{shelves {item {id: name}}}`
	shelvedData          = `{"shelves":[{"item":{"id":"USER1"}},{"item":{"id":"USER2"}},{"item":{"id":"USER1"}},{"item":null},{"item":{"id":"USER3"}}]}`
)

func TestAWriteExpiresItsCallersAnswersAndItsTags(t *testing.T) {
	forEverySourceWithTags(t, func(start func(string) run) {
		r := start("")
		for _, step := range []struct{ written, calls string }{{"", "1 1 1 1"}, {"", "0 0 0 0"}, {"9", "1 0 0 0"}, {"2", "1 0 1 1"}} {
			if step.written != "" {
				r.expect(`mutation {create(name: "`+step.written+`") {name}}`, `{"create":{"name":"`+step.written+`"}}`, "", "Authorization", "a")
			}
			got := fmt.Sprint(r.calls("a", oneItem, oneItemData), r.calls("b", oneItem, oneItemData), r.calls("a", shelved, shelvedData), r.calls("b", shelved, shelvedData))
			if got != step.calls {
				r.Errorf("after writing %q, the reads made %s calls, want %s", step.written, got, step.calls)
			}
		}
	})
}

func TestAnAnswerFromRedisReadsTheSame(t *testing.T) {
	settings := "store: sqlite:mainstay.db\ncache: {shared: true}\nredis: " + storetest.Redis(t).URL
	forEverySourceWithTags(t, func(start func(string) run) {
		first, second := start(settings), start(settings)
		want := int32(0)
		if strings.HasSuffix(first.Name(), "/Go") {
			want = 1 // Go values stay in their process.
		}
		for query, data := range map[string]string{oneItem: oneItemData, shelved: shelvedData} {
			// A busy machine may make a gateway give up on Redis.
			for try := 0; ; try++ {
				user := fmt.Sprint("user", try, "-")
				first.calls(user, query, data)
				if time.Sleep(20 * time.Millisecond); second.calls(user, query, data) == want {
					break
				} else if try == 200 {
					first.Fatalf("%s never made %d calls on the second gateway", query, want)
				}
			}
		}
	})
}
