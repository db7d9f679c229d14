package typed_test

import (
	"bufio"
	"net/http"
	"strings"
	"testing"
	"time"
)

// subscribe returns the first events of a subscription, and then leaves.
func (s *site) subscribe(t *testing.T, query string, most int) string {
	t.Helper()
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL, strings.NewReader(`{"query": "`+query+`"}`))
	req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"text/event-stream"}}
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var events []string
	for lines := bufio.NewScanner(response.Body); len(events) < most && lines.Scan(); {
		if event, ok := strings.CutPrefix(lines.Text(), "data: {"); ok {
			events = append(events, "{"+event)
		}
	}
	return strings.Join(events, " ")
}

func TestChannelIsASubscription(t *testing.T) {
	s := start(t, nil)
	const two = `{"data":{"ticks":{"n":1}}} {"data":{"ticks":{"n":2}}}`
	equal(t, s.subscribe(t, "subscription {ticks(upTo: 2) {n}}", 9), two)
	equal(t, strings.Contains(s.subscribe(t, "subscription {ticks(upTo: -1) {n}}", 9), "Count upwards."), true)

	// The resolver's context ends when its client leaves.
	equal(t, s.subscribe(t, "subscription {ticks(upTo: 2000000000) {n}}", 2), two)
	for giveUp := time.Now().Add(20 * time.Second); s.Streams.Load() > 0; time.Sleep(time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatal("the resolver is still sending")
		}
	}
}
