package harness

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"runtime"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/sync/errgroup"
)

const connections = 32

// client sends one workload to one gateway. It checks every response, since a
// gateway that degrades under load still answers 200, and would look cheap.
type client struct {
	workload *Workload
	gateway  *Process
	http     *fasthttp.HostClient
	body     []byte
	sent     atomic.Int64
	// checked is a body that has passed the workload's check. Most are identical to it.
	checked atomic.Pointer[[]byte]
}

// sample is what one run of load measured.
type sample struct {
	cpu       float64 // µs per request
	perSecond float64
	p99       float64 // ms
	calls     float64 // per request
}

func newClient(w *Workload, gateway *Process) *client {
	return &client{workload: w, gateway: gateway, body: Request(w.Query), http: &fasthttp.HostClient{
		Addr:                      gateway.Address,
		MaxConns:                  w.connections(),
		MaxIdleConnDuration:       time.Hour,
		MaxIdemponentCallAttempts: 1,
		ReadTimeout:               time.Minute,
		ReadBufferSize:            64 << 10,
	}}
}

// send makes one request, reusing request and response, and returns how long it took.
func (c *client) send(request *fasthttp.Request, response *fasthttp.Response) (time.Duration, error) {
	w, n := c.workload, c.sent.Add(1)
	request.SetRequestURI(c.gateway.URL())
	request.Header.SetMethod(http.MethodPost)
	request.Header.SetContentType("application/json")
	request.Header.Set("Accept", cmp.Or(w.Accept, "application/json"))
	request.Header.Set("Authorization", w.caller(n))
	if w.Gzip {
		request.Header.Set("Accept-Encoding", "gzip")
	}
	if w.Vary != nil {
		request.SetBodyRaw(Request(w.Vary(w.Query, n)))
	} else {
		request.SetBodyRaw(c.body)
	}

	start := time.Now()
	if err := c.http.Do(request, response); err != nil {
		return 0, err
	}
	latency := time.Since(start)

	body := response.Body()
	if response.StatusCode() != http.StatusOK {
		return 0, fmt.Errorf("status %d: %s", response.StatusCode(), Excerpt(body))
	}
	if checked := c.checked.Load(); checked == nil || !bytes.Equal(body, *checked) {
		if err := w.check(body); err != nil {
			return 0, err
		}
		c.checked.Store(new(bytes.Clone(body)))
	}
	return latency, nil
}

// run keeps conns requests under way for the given time, and at least one each. It then
// lets them finish, so that all the CPU time and calls belong to requests that it counted.
func (c *client) run(ctx context.Context, conns int, length time.Duration) (sample, error) {
	// The load's own collections would show in the gateway's p99, so they happen between runs.
	runtime.GC()
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	callsBefore, err := c.workload.callCount()
	if err != nil {
		return sample{}, err
	}
	cpuBefore, err := c.gateway.CPU()
	if err != nil {
		return sample{}, err
	}

	start := time.Now()
	perConn := make([][]time.Duration, conns)
	group, ctx := errgroup.WithContext(ctx)
	for i := range perConn {
		group.Go(func() error {
			var request fasthttp.Request
			var response fasthttp.Response
			for ctx.Err() == nil && (perConn[i] == nil || time.Since(start) < length) {
				latency, err := c.send(&request, &response)
				if err != nil {
					return err
				}
				perConn[i] = append(perConn[i], latency)
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return sample{}, err
	}
	elapsed := time.Since(start)

	cpu, err := c.gateway.CPU()
	if err != nil {
		return sample{}, err
	}
	calls, err := c.workload.callCount()
	latencies := slices.Concat(perConn...)
	requests := float64(len(latencies))
	return sample{
		cpu:       (cpu - cpuBefore).Seconds() * 1e6 / requests,
		perSecond: requests / elapsed.Seconds(),
		p99:       Quantile(latencies, 0.99).Seconds() * 1e3,
		calls:     float64(calls-callsBefore) / requests,
	}, err
}

// Quantile returns the value that a share q of values lie at or below. It sorts values, which must not be empty.
func Quantile[T cmp.Ordered](values []T, q float64) T {
	slices.Sort(values)
	return values[min(int(q*float64(len(values))), len(values)-1)]
}
