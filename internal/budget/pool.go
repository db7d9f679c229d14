package budget

import (
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/time/rate"
)

// freeMemory is what a request holds without drawing on the pool, so ordinary pages are never refused for others' sake.
const freeMemory = 1 << 20

// Pool is what all the requests of a process share: its memory, and the processor time for heavy requests.
type Pool struct {
	size  int64
	drawn atomic.Int64
	// processors has a token for each microsecond.
	processors *rate.Limiter
}

// NewPool returns a pool for a process that may take so many bytes. Requests get a third
// of them, since the heap grows to about twice what is in use, and caches need the rest.
func NewPool(processMemory int64) *Pool {
	// Half a processor is kept for ordinary requests.
	perSecond := (float64(runtime.GOMAXPROCS(0)) - 0.5) * 1e6
	return &Pool{size: processMemory / 3, processors: rate.NewLimiter(rate.Limit(perSecond), int(maxWorkSlice/time.Microsecond))}
}

// ProcessMemory returns the least of GOMEMLIMIT, the container's limit and the machine's memory.
func ProcessMemory() int64 {
	least := debug.SetMemoryLimit(-1)
	for _, provider := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if limit, err := provider(); err == nil && limit < math.MaxInt64 {
			least = min(least, int64(limit))
		}
	}
	return least
}

// check says whether a request may hold so many bytes. It may draw as much as is still
// free, so as the pool fills, the largest requests are refused and smaller ones go on.
func (p *Pool) check(held int64, core bool) *Error {
	if held <= freeMemory {
		return nil
	}
	free := p.size - p.drawn.Load()
	if !core {
		free -= p.size / 4 // which is kept for core
	}
	if held-freeMemory <= free {
		return nil
	}
	return &Error{Overloaded: true, Message: fmt.Sprintf(
		"The gateway is short of memory for a request this large: all requests share %d bytes, a third of the process's limit.", p.size)}
}

// move records a change in what one request holds.
func (p *Pool) move(from, to int64) {
	if change := max(to, freeMemory) - max(from, freeMemory); change != 0 {
		p.drawn.Add(change)
	}
}
