package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strconv"

	"github.com/valyala/fasthttp"
)

// Workload is one row of a [Comparison]: a request, what it must answer, and who runs it.
type Workload struct {
	Name       string
	Contenders []Contender
	// Prepare, if set, runs before the contenders start.
	Prepare func(context.Context) error

	// Query is the operation. Vary, if set, rewrites it for the nth request.
	Query string
	Vary  func(query string, n int64) string
	// Accept replaces application/json.
	Accept string
	// Connections replaces the 32 that the load has by default.
	Connections int
	// Gzip asks for a compressed response, and refuses any other.
	Gzip bool
	// Caller gives the nth request's Authorization header. By default each request
	// has its own, so that a gateway can share nothing between them.
	Caller func(n int64) string
	// Check says what is wrong with a response's body, if anything. See [Answers].
	Check func(body []byte) error

	// Calls is the number of upstream calls that a request must make, or 0 when that is up to each
	// contender. CallCount reads the services' running total. It is nil when there is no service.
	Calls     int64
	CallCount func() (int64, error)
	// Shared allows concurrent requests to share their calls.
	Shared bool

	// Headline counts the workload in the geometric mean and draws it in the chart. Charted only draws it.
	Headline, Charted bool
}

func (w *Workload) caller(n int64) string {
	if w.Caller != nil {
		return w.Caller(n)
	}
	return "Bearer " + strconv.FormatUint(rand.Uint64(), 16)
}

func (w *Workload) connections() int { return cmp.Or(w.Connections, connections) }

func (w *Workload) check(body []byte) error {
	if !w.Gzip {
		return w.Check(body)
	}
	plain, err := fasthttp.AppendGunzipBytes(nil, body)
	if err != nil {
		return fmt.Errorf("the response is not gzip: %w", err)
	}
	return w.Check(plain)
}

func (w *Workload) callCount() (int64, error) {
	if w.CallCount == nil {
		return 0, nil
	}
	return w.CallCount()
}

// Request returns the body of a request for query.
func Request(query string) []byte {
	body, _ := json.Marshal(map[string]string{"query": query}) // strings always marshal
	return body
}

// Answers returns a check that a response holds the given data, in any key order, and nothing else.
func Answers(data any) func(body []byte) error {
	text, err := json.Marshal(map[string]any{"data": data})
	var want any
	if err == nil {
		err = json.Unmarshal(text, &want)
	}
	return func(body []byte) error {
		if err != nil {
			return err
		}
		var got any
		if json.Unmarshal(body, &got) != nil || !reflect.DeepEqual(got, want) {
			return fmt.Errorf("wrong answer\n got: %s\nwant: %s", Excerpt(body), Excerpt(text))
		}
		return nil
	}
}

// Excerpt returns the two ends of a long body.
func Excerpt(body []byte) string {
	const keep = 300
	if len(body) <= 2*keep {
		return string(body)
	}
	return fmt.Sprintf("%s … %s", body[:keep], body[len(body)-keep:])
}
