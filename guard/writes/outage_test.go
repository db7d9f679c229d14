package writes_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mainstay/mainstay/guard/writes"
	"github.com/mainstay/mainstay/internal/schema"
)

// Each case queues writes behind a proxy whose service is down, and brings the service
// back once the proxy has failed two requests.
func TestAnOutageLeavesFewQueuedWritesToSettle(t *testing.T) {
	const queuedWrites = 30
	retryLater := func(w http.ResponseWriter, _ request) {
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	for name, c := range map[string]struct {
		settings string
		down     func(http.ResponseWriter, request)
		unclear  bool
	}{
		"502":                  {"", status(502), true},
		"503 with Retry-After": {"", retryLater, false},
		"notTaken":             {"notTaken: [502]", status(502), false},
		"health":               {"health: /healthz", status(502), false},
		"deduplicates":         {"deduplicates: true", status(502), false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := open(t, async(queued), c.settings)
			var up atomic.Bool
			var failed, made atomic.Int32
			s.answer(func(w http.ResponseWriter, r request) {
				switch {
				case !up.Load():
					failed.Add(1)
					c.down(w, r)
				case r.Method == http.MethodPost:
					made.Add(1)
					order(w, r)
				}
			})
			for n := range queuedWrites {
				s.text("id", fmt.Sprintf(`mutation { start(n: %d) { id } }`, n))
			}
			eventually(t, "a second try", func() bool { return failed.Load() >= 2 })
			up.Store(true)

			ops := s.operator()
			count := func(status schema.Status) int {
				list, _ := ops.List(t.Context(), writes.Filter{Status: status})
				return len(list)
			}
			eventually(t, "the queue to empty", func() bool {
				unknown := 0
				if c.unclear {
					unknown = int(failed.Load())
				}
				return count(schema.Unknown) == unknown && count(schema.Done) == queuedWrites-unknown
			})
			equal(t, int(made.Load()), count(schema.Done))
			equal(t, strings.Contains(s.Log(), "the queue holds back"), c.unclear)
			if unknown := count(schema.Unknown); unknown > 5 {
				t.Errorf("%d writes are left to settle", unknown)
			}
		})
	}
}
