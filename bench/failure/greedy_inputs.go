package failure

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/mainstay/mainstay/bench/harness"
)

func query(selection string) []byte { return harness.Request("{" + selection + "}") }

// breakerInputs make a healthy service fail. They last longer than a breaker takes to notice an outage.
func breakerInputs() []input {
	fails := func(name, title string, body []byte) input {
		return input{name: name, title: title, play: sends(1, body, anything), length: 6 * time.Second}
	}
	return []input{
		fails("bad-aliases", "25 aliases with ids that get a 500", query(numbered(25, `a#: product(id: "x#-@@") { id } `))),
		fails("bad-ids", "such ids, one by one", query(`product(id: "x@@") { id }`)),
		fails("bad-writes", "such ids, in writes", harness.Request(`mutation { order(id: "x@@") { id } }`)),
		fails("long-id", "an id of 80 kB", query(`product(id: "`+strings.Repeat("7", 80_000)+`") { id }`)),
		fails("html", "a field that is always HTML", query(`banner(id: @@) { id }`)),
	}
}

var (
	nestedPosts = "{ posts {" + strings.Repeat(" user { posts {", 6) + " id title" + strings.Repeat(" } }", 6) + " } }"
	// introspection asks for some 30 MB.
	introspection = harness.Request("{" + numbered(1000, "a#: __schema { ...S } ") + `}
		fragment S on __Schema { types { name description fields { name description args { name } type { ...T ofType { ...T } } } } }
		fragment T on __Type { name kind description }`)
	// longForm has a name of 60 kB over 30,000 values, and a form repeats the name for each.
	longForm = fmt.Appendf(nil, `{"query": "query($f: JSON!) { search(filter: $f) { id } }", "variables": {"f": {"%s": [%s1]}}}`,
		strings.Repeat("n", 60_000), strings.Repeat("1,", 30_000))
	scores = query(`product(id: 1) {` + numbered(4999, "a#: score ") + "}")
)

func memoryInputs() []input {
	return []input{
		{name: "nested-batch", title: "a batch of 50 `posts{user{posts…}}`", play: sends(1, batchOf(50, nestedPosts), refusedBy("limits.memory", refusalTarget))},
		{name: "unread-socket", title: "100 introspections on a WebSocket that is not read", play: func(ctx context.Context, c *greedyClient) (figure, error) {
			return c.sendAndStopReading(ctx, 100, introspection)
		}},
		{
			name: "large-replies", title: "4,000 aliases that each read a 1 MB reply",
			play: sends(1, query(numbered(4000, "a#: report(id: #) { id } ")), refusedBy("limits.memory", refusalTarget)),
		},
		{name: "form", title: "a 120 kB argument through `form:`", play: sends(1, longForm, refusedBy("limits.request", refusalTarget))},
		// A heavy request has half of the processor, so limits.compute takes twice its time to spend.
		{name: "jq", title: "4,999 aliases of a 17 ms `@value`", play: sends(1, scores, refusedBy("limits.compute", 5*time.Second))},
		{name: "jq-left", title: "the same, and the client leaves", play: leaveEarly},
		{name: "slots", title: "a batch that asks for 2,500 slow calls", play: sends(1, batchOf(50, "{ items(count: 50) { id } "+numbered(50, "a#: slow(id: $$00#) { id } ")+"}"), anything)},
		{name: "idle", title: "more idle connections than the gateway allows", play: holdConnections, length: 5 * time.Second},
	}
}

// leaveEarly hangs up on a long computation, and finds how much more of the processor the gateway then uses than it did before.
func leaveEarly(ctx context.Context, c *greedyClient) (figure, error) {
	const span = time.Second
	used := func() time.Duration {
		before, _ := c.gateway.CPU() // If the gateway has gone, reading its memory says so.
		time.Sleep(span)
		after, _ := c.gateway.CPU()
		return after - before
	}
	usual := used()
	ctx, leave := context.WithTimeout(ctx, span/2)
	defer leave()
	if response, err := c.post(ctx, scores); err == nil {
		return figure{text: "an answer before it left"}, response.Close()
	}
	f := duration("", max(0, used()-usual), 50*time.Millisecond)
	f.text += " of CPU afterwards"
	return f, nil
}

// holdConnections opens as many connections as this process can spare. The gateway has the same limit, and keeps some for its calls.
func holdConnections(ctx context.Context, c *greedyClient) (figure, error) {
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return figure{}, err
	}
	count, start := int(min(files.Cur, 20_000))-500, time.Now()
	for i := range count {
		time.Sleep(time.Until(start.Add(4 * time.Second * time.Duration(i) / time.Duration(count))))
		conn, err := net.Dial("tcp", c.gateway.Address)
		if err != nil {
			return figure{}, err
		}
		defer conn.Close() // all are held until the end
	}
	<-ctx.Done()
	return figure{text: harness.Number(float64(count)) + " opened", met: true}, nil
}

// coreInputs ask for so much non-core data that it passes a limit.
func coreInputs() []input {
	keeps := func(name, title, selection string) input {
		return input{name: name, title: title, play: sends(1, query(selection), coreData)}
	}
	return []input{
		keeps("many-calls", "2,500 items with two non-core calls each", "items(count: 2500) { badge { id } label { id } } posts { user { posts { user { id } } } }"),
		keeps("many-errors", "80,000 items whose non-core service is down", "items(count: 80000) { id stock { id } }"),
		keeps("mistyped", "80,000 items with mistyped non-core data", "items(count: 80000) { id "+numbered(8, "a#: weight ")+"}"),
	}
}

func streamInputs() []input {
	return []input{
		{name: "subscription", title: "ten events a second, with a hanging non-core field", play: followTicks, length: 5 * time.Second},
		{name: "stream", title: "`@stream` of 1,000 items, each with a fallback", play: func(ctx context.Context, c *greedyClient) (figure, error) {
			c.accept = "multipart/mixed"
			return sends(1, query("items(count: 1000) @stream { id level badge { id } }"), func(as answers) figure {
				size := as.median().size
				return figure{text: megabytes(size), target: "< 1 MB", met: size < 1e6 && !as.median().lostCore}
			})(ctx, c)
		}},
	}
}

// followTicks subscribes, and finds how late the latest event is. One that is out of order is an error.
func followTicks(ctx context.Context, c *greedyClient) (figure, error) {
	c.accept = "text/event-stream"
	events, err := c.post(ctx, harness.Request("subscription { ticks { id sentAt hanging { id } } }"))
	if err != nil {
		return figure{}, err
	}
	defer events.Close()
	var count int
	var latest time.Duration
	for lines := bufio.NewScanner(events); lines.Scan(); {
		var event struct{ Data struct{ Ticks tick } }
		if data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: ")); !ok || json.Unmarshal(data, &event) != nil {
			continue
		}
		if count++; event.Data.Ticks.ID != count {
			return figure{}, fmt.Errorf("event %d is %s", count, lines.Bytes())
		}
		latest = max(latest, time.Since(time.UnixMilli(int64(event.Data.Ticks.SentAt))))
	}
	f := duration("", latest, deadline)
	f.text, f.met = fmt.Sprintf("%d events, at most %s late", count, f.text), f.met && count > 0
	return f, nil
}
