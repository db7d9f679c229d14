package harness

import (
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func costs(ours, first, second float64) []result {
	return []result{
		{contender: Ours, sample: sample{cpu: ours}},
		{contender: "A", sample: sample{cpu: first}},
		{contender: "B", sample: sample{cpu: second}},
	}
}

func TestChartDrawsOursBesideTheBestPeer(t *testing.T) {
	file := filepath.Join(t.TempDir(), "chart.svg")
	err := saveChart(file, []row{{workload: "list", charted: true, results: costs(100, 900, 200)}, {workload: "hot", results: costs(1, 2, 3)}})
	svg, _ := os.ReadFile(file)
	bars := regexp.MustCompile(`width="(\d+)" height="15".*?>([^<>]+)</text>`).FindAllStringSubmatch(string(svg), -1)
	if err != nil || len(bars) != 2 || !slices.Equal(slices.Concat(bars[0][1:], bars[1][1:]), []string{"210", "Mainstay, 100 µs", "420", "B, 200 µs"}) {
		t.Errorf("%v, bars %q", err, bars)
	}
}

func TestLeadIsOverEachRowsBestPeer(t *testing.T) {
	got := measure{title: "CPU", of: func(r result) float64 { return r.cpu }}.table([]row{
		{"list", true, true, costs(100, 200, 900)},
		{"page", true, true, costs(250, 9000, 2000)},
		{"hot", false, false, costs(8, 4, 0)[:2]},
	}).String()
	const want = `
### CPU

| Workload                     | Mainstay |     A |     B | Lead over the best peer |
|------------------------------|---------:|------:|------:|------------------------:|
| list                         |      100 |   200 |   900 |                   2.00× |
| page                         |      250 | 9,000 | 2,000 |                   8.00× |
| hot                          |      8.0 |   4.0 |       |                   0.50× |
| geometric mean, list to page |          |       |       |                   4.00× |
`
	if got != want {
		t.Errorf("got%s\nwant%s", got, want)
	}
}

func TestAnswers(t *testing.T) {
	check := Answers(map[string]int{"a": 1, "b": 2})
	for body, right := range map[string]bool{
		`{"data": {"b": 2, "a": 1}}`:                                 true,
		`{"data": {"a": 1, "b": null}}`:                              false,
		`{"data": {"a": 1, "b": 2}, "extensions": {"degraded": []}}`: false,
		`{"data": {"a": 1, "b": 2}`:                                  false,
	} {
		if err := check([]byte(body)); (err == nil) != right {
			t.Errorf("%s: %v", body, err)
		}
	}
}

func TestLoadNoticesOneDegradedResponse(t *testing.T) {
	var served atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if served.Add(1) == 100 {
			_, _ = io.WriteString(w, `{"data":null}`)
		} else {
			_, _ = io.WriteString(w, `{"data":1}`)
		}
	}))
	defer server.Close()
	self := &Process{Address: server.Listener.Addr().String(), cmd: &exec.Cmd{Process: &os.Process{Pid: os.Getpid()}}}
	client := newClient(&Workload{Check: Answers(1)}, self)

	if s, err := client.run(t.Context(), 1, 0); err != nil || s.cpu <= 0 || served.Load() != 1 {
		t.Fatalf("one request alone: %+v, %v", s, err)
	}
	if _, err := client.run(t.Context(), connections, time.Minute); err == nil || !strings.Contains(err.Error(), "wrong answer") {
		t.Errorf("got %v, want a wrong answer", err)
	}
	if m, err := self.Memory(); err != nil || m.Own <= 0 || m.Now <= m.Own || m.Peak < m.Now {
		t.Errorf("memory is %+v: %v", m, err)
	}
}

func TestMisspeltNameIsRefused(t *testing.T) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	comparison := NewComparison(flags)
	if err := flags.Parse([]string{"-workloads", "list,pgae"}); err != nil {
		t.Fatal(err)
	}
	if _, err := comparison.choose([]Workload{{Name: "list"}, {Name: "page"}}); err == nil || !strings.Contains(err.Error(), "list, page") {
		t.Errorf("got %v, want the names to choose from", err)
	}
}
