package failure

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/mainstay/mainstay/bench/harness"
)

const (
	waitingRequests = 10_000
	// The requests arrive over arrivalTime, and the service answers none until holdTime has passed.
	arrivalTime = 7 * time.Second
	holdTime    = 8 * time.Second
	// recovery is how long a gateway has, under light load, to return to its earlier usage.
	recovery = 10 * time.Second
)

func waiting() group {
	return group{name: "waiting", title: "Requests wait on a slow service", backend: shop(), scenarios: []scenario{{"At once", measureWaiting}}}
}

func measureWaiting(ctx context.Context, bed *testbed) ([]figure, error) {
	count, err := bed.affordableRequests()
	if err != nil {
		return nil, err
	}
	load := bed.load(`product(id: $id) { id }`)
	load.offer(ctx, 200, 3*time.Second)
	load.finish()
	before, err := bed.usage()
	if err != nil {
		return nil, err
	}

	var all pages
	var after [2]usage
	for i := range after {
		release := time.Now().Add(holdTime)
		bed.catalog.behave(func() (time.Duration, int) { return max(time.Until(release), usualLatency), http.StatusOK })
		all = append(all, load.offer(ctx, float64(count)/arrivalTime.Seconds(), arrivalTime)...)
		load.finish()
		load.offer(ctx, 200, recovery)
		load.finish()
		if after[i], err = bed.usage(); err != nil {
			return nil, err
		}
	}
	if faults := all.faults(); len(faults) > 0 {
		log.Println("faults:", faults)
	}
	memory, err := bed.gateway.Memory()
	return []figure{
		{name: "requests", text: harness.Number(float64(len(all) / len(after)))},
		share("answered", all.share(hasCore), 1),
		{name: "peak memory", text: megabytes(memory.Peak), target: "< 500 MB", met: memory.Peak < 500e6},
		{name: "before", text: before.String()},
		after[0].figure("10 s afterwards", before),
		after[1].figure("10 s after a second burst", before),
	}, err
}

// affordableRequests returns waitingRequests, or as many as the limit on open files allows.
// A gateway that passes every request on needs two for each, and so does this process.
func (bed *testbed) affordableRequests() (int, error) {
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return 0, err
	}
	spare := int(min(files.Cur, 1<<20)) - 500
	if bed.contender.Name == harness.Ours {
		const maxConcurrent = 2048
		return min(waitingRequests, spare-maxConcurrent), nil
	}
	return min(waitingRequests, spare/2), nil
}

// usage is what a gateway holds. Only Mainstay has goroutines to count.
type usage struct {
	memory     int64
	goroutines int
}

func (bed *testbed) usage() (l usage, err error) {
	memory, err := bed.gateway.Memory()
	if l.memory = memory.Now; err != nil || bed.contender.Name != harness.Ours {
		return l, err
	}
	_, metrics, err := fasthttp.Get(nil, fmt.Sprintf("http://127.0.0.1:%d/metrics", bed.contender.Port+1010))
	_, line, _ := strings.Cut(string(metrics), "\ngo_goroutines ")
	_, unread := fmt.Sscan(line, &l.goroutines)
	return l, errors.Join(err, unread)
}

// figure says whether usage is back to an earlier level. It allows for the tables that a runtime sizes for its peak and keeps.
func (l usage) figure(name string, before usage) figure {
	back := l.memory <= before.memory+40e6 && l.goroutines <= before.goroutines+10
	return figure{name: name, text: l.String(), target: "within 40 MB and 10 goroutines", met: back}
}

func (l usage) String() string {
	if l.goroutines == 0 {
		return megabytes(l.memory)
	}
	return fmt.Sprintf("%s, %d goroutines", megabytes(l.memory), l.goroutines)
}

func megabytes(bytes int64) string { return harness.Number(float64(bytes)/1e6) + " MB" }
