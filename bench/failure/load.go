package failure

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/mainstay/mainstay/bench/harness"
)

// clientTimeout is how long a client waits for a page.
const clientTimeout = 12 * time.Second

// refused is the fault of a request that the gateway turned away.
const refused = "503 with Retry-After"

// page is what one client got.
type page struct {
	// took counts from when the request was due, so a late start hides nothing.
	took time.Duration
	// core is set when the page had its product, and whole when it had no error either.
	core, whole bool
	// fault is the first error code in the answer, or why there was no answer.
	fault string
}

// pages are the requests of one phase of a load. Read them after [load.finish].
type pages []*page

func (ps pages) share(is func(*page) bool) float64 {
	n := 0
	for _, p := range ps {
		if is(p) {
			n++
		}
	}
	return float64(n) / float64(len(ps))
}

func hasCore(p *page) bool       { return p.core }
func hasCoreInTime(p *page) bool { return p.core && p.took <= deadline }
func isWhole(p *page) bool       { return p.whole }

// hasNothingShed reports whether the gateway made every call of the page.
func hasNothingShed(p *page) bool {
	return p.core && p.fault != "OVERLOADED" && p.fault != "CIRCUIT_OPEN"
}

// faults counts the pages by what went wrong.
func (ps pages) faults() map[string]int {
	counts := map[string]int{}
	for _, p := range ps {
		if p.fault != "" {
			counts[p.fault]++
		}
	}
	return counts
}

func (ps pages) quantile(q float64) time.Duration {
	times := make([]time.Duration, len(ps))
	for i, p := range ps {
		times[i] = p.took
	}
	return harness.Quantile(times, q)
}

// load asks for one query over and over, each time for another $id.
type load struct {
	url, query string
	client     *fasthttp.HostClient
	sent       int
	running    sync.WaitGroup
}

func (bed *testbed) load(selection string) *load {
	return bed.loadOf("query Page($id: Int!) {" + selection + "}")
}

func (bed *testbed) loadOf(operation string) *load {
	request := harness.Request(operation)
	return &load{
		url:    bed.gateway.URL(),
		query:  string(bytes.TrimSuffix(request, []byte("}"))),
		client: &fasthttp.HostClient{Addr: bed.gateway.Address, MaxConns: 1 << 16, MaxIdemponentCallAttempts: 1},
	}
}

// offer sends pages at an even rate, and returns when the last has left.
func (l *load) offer(ctx context.Context, perSecond float64, length time.Duration) pages {
	start := time.Now()
	ps := make(pages, int(perSecond*length.Seconds()))
	for i := range ps {
		due := start.Add(time.Duration(float64(i) / perSecond * float64(time.Second)))
		ps[i] = &page{}
		if ctx.Err() != nil {
			continue
		}
		time.Sleep(time.Until(due))
		l.sent++
		id := l.sent
		l.running.Go(func() { *ps[i] = l.ask(id, due) })
	}
	return ps
}

// capacity returns the pages a second that the gateway serves to a few clients who never pause.
func (l *load) capacity(length time.Duration) float64 {
	var served atomic.Int64
	start := time.Now()
	for range 96 {
		l.running.Go(func() {
			for time.Since(start) < length {
				l.ask(int(served.Add(1)), time.Now())
			}
		})
	}
	l.running.Wait()
	return float64(served.Load()) / time.Since(start).Seconds()
}

// finish waits for every page, and hangs up.
func (l *load) finish() {
	l.running.Wait()
	l.client.CloseIdleConnections()
}

func (l *load) ask(id int, due time.Time) page {
	request, response := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(request)
	defer fasthttp.ReleaseResponse(response)
	request.SetRequestURI(l.url)
	request.Header.SetMethod(http.MethodPost)
	request.Header.SetContentType("application/json")
	request.Header.Set("Authorization", fmt.Sprint("Bearer ", id))
	request.SetBodyString(fmt.Sprintf(`%s,"variables":{"id":%d}}`, l.query, id))
	err := l.client.DoDeadline(request, response, due.Add(clientTimeout))
	p := page{took: time.Since(due), fault: "no answer"}
	if err == nil {
		body := response.Body()
		p.core = bytes.Contains(body, fmt.Appendf(nil, `"product":{"id":%d`, id))
		p.whole = p.core && !bytes.Contains(body, []byte("null")) && !bytes.Contains(body, []byte(`"errors"`))
		_, code, _ := bytes.Cut(body, []byte(`"code":"`))
		code, _, _ = bytes.Cut(code, []byte(`"`))
		p.fault = string(code)
		if response.StatusCode() == http.StatusServiceUnavailable && response.Header.Peek("Retry-After") != nil {
			p.fault = refused
		}
	}
	return p
}
