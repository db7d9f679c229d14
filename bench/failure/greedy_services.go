package failure

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mainstay/mainstay/bench/harness"
)

// addGreedyRoutes adds the routes of greedy/shop.graphqls. The services share a core with the ordinary
// clients, so each large reply is made once.
func (bed *testbed) addGreedyRoutes() {
	catalog, social := bed.catalog, bed.social
	for _, route := range []string{"/products/{id}", "/orders/{id}"} {
		catalog.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			if id := r.PathValue("id"); len(id) > 8<<10 {
				panic(http.ErrAbortHandler) // as a server does that drops the connection
			} else if strings.HasPrefix(id, "x") {
				http.Error(w, "not a number", http.StatusInternalServerError)
			} else {
				catalog.answer(w, r)
			}
		})
	}
	catalog.HandleFunc("/banners/", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Sign in</html>") })
	catalog.HandleFunc("/posts", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("user") {
			_, _ = w.Write(posts()[10])
		} else {
			_, _ = w.Write(posts()[100])
		}
	})
	catalog.HandleFunc("/items", func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(items()[number(r, "count")]) })
	catalog.HandleFunc("/ticks", serveTicks)
	social.HandleFunc("/slow/", func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(800 * time.Millisecond)
		social.answer(w, r)
	})
	social.HandleFunc("/hanging/", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })

	posts()
	items()
}

// startArchive starts the service of large replies. It runs only when the load's core is idle, or else
// writing them would delay the ordinary clients, and that would count against the gateway.
func startArchive(ctx context.Context, lab *harness.Lab) (*harness.Process, error) {
	program, err := lab.Build(ctx, "bench/failure/archive")
	if err != nil {
		return nil, err
	}
	return lab.Start(ctx, harness.Program{Name: "archive", Args: []string{"chrt", "--idle", "0", program}, Cores: harness.LoadCore, Port: 4004})
}

func number(r *http.Request, parameter string) int {
	n, _ := strconv.Atoi(r.URL.Query().Get(parameter))
	return n
}

// lists returns a JSON list for each length.
func lists(item func(id int) string, lengths ...int) map[int][]byte {
	all := map[int][]byte{}
	for _, length := range lengths {
		list := []byte("[")
		for id := range length {
			list = append(append(list, item(id)...), ',')
		}
		list[len(list)-1] = ']'
		all[length] = list
	}
	return all
}

var (
	posts = sync.OnceValue(func() map[int][]byte {
		return lists(func(id int) string { return fmt.Sprintf(`{"id":%d,"userId":%d,"title":"Post %[1]d"}`, id, id%10) }, 10, 100)
	})
	items = sync.OnceValue(func() map[int][]byte {
		return lists(func(id int) string { return fmt.Sprintf(`{"id":%d,"weight":"heavy"}`, id) }, 50, 1000, 2500, 80_000)
	})
)

// tick is an event, with the time at which it was sent in Unix milliseconds.
type tick struct {
	ID     int     `json:"id"`
	SentAt float64 `json:"sentAt"`
}

func serveTicks(w http.ResponseWriter, r *http.Request) {
	for id := 1; r.Context().Err() == nil; id++ {
		_ = json.NewEncoder(w).Encode(tick{id, float64(time.Now().UnixMilli())}) // After an error, the context ends.
		_ = http.NewResponseController(w).Flush()
		time.Sleep(100 * time.Millisecond)
	}
}
