package upstream

import (
	"compress/gzip"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mainstay/mainstay/internal/budget"
)

func TestAReplyIsChargedBeforeItTakesMemory(t *testing.T) {
	const size = 4 << 20
	for name, handler := range map[string]http.HandlerFunc{
		"a length whose body has not come": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", strconv.Itoa(size))
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		},
		"one large chunk": says(strings.Repeat("x", size)),
		"a few bytes of gzip": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			packer := gzip.NewWriter(w)
			defer packer.Close()
			_, _ = packer.Write(make([]byte, size))
		},
	} {
		var request budget.Budget
		var account budget.Account
		request.Init(budget.NewPool(1<<30), budget.Limits{Memory: 1 << 20, Calls: 100, Compute: time.Second})
		account.Open(&request)
		s := serviceAt(t, serve(t, handler).URL)
		s.ReplyLimit = 2 * size
		if _, err := do(t, s, &Request{Method: "GET", Target: "/", Meter: account.Meter(true)}); err == nil || !strings.Contains(err.Public(), "limits.memory") {
			t.Errorf("%s: got %v", name, err)
		}
		if account.Close(); !request.HasRoom() {
			t.Errorf("%s: the memory did not come back", name)
		}
	}
}
