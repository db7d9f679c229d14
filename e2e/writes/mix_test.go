//go:build unix

package writes

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"
)

var (
	writes = flag.Int("writes", 300, "the number of writes in TestARandomMix")
	seed   = flag.Uint64("seed", 1, "the seed of TestARandomMix")
)

const (
	mixTimeout = time.Second
	mixClients = 32
)

// plan is one write of the mix, and its client's last answer.
type plan struct {
	field, ref string
	// first is the gateway that the client starts at, and doubled makes it click twice.
	first   int
	doubled bool
	last    answer
}

// TestARandomMix sends writes of every kind, from clients that retry, while gateways are
// killed and paused, connections drop, and the store and Redis go away. The seed fixes
// the writes and the order of the faults, though not how they interleave.
func TestARandomMix(t *testing.T) {
	onBothStores(t, setup{timeout: mixTimeout, redis: true}, func(t *testing.T, c *cluster) {
		random, counts := rand.New(rand.NewPCG(*seed, 0)), map[string]int{}
		c.shop.callBack(c.deliver)
		plans, todo := make([]*plan, *writes), make(chan *plan)
		var clients sync.WaitGroup
		for range mixClients {
			clients.Go(func() {
				for p := range todo {
					c.click(p)
				}
			})
		}

		// A fault begins after every so many writes, and lasts while the next few are sent.
		faults, pending := c.faults(random), []int(nil)
		every := min(len(plans)/(len(faults)+1), 200)
		for i := range plans {
			plans[i] = c.plan(random, i, counts)
		}
		for start := 0; start < len(plans); start += every {
			var feeding sync.WaitGroup
			halfway := make(chan struct{})
			feeding.Go(func() {
				batch := plans[start:min(start+every, len(plans))]
				for i, p := range batch {
					if i == len(batch)/2 {
						close(halfway)
					}
					todo <- p
				}
			})
			if len(pending) == 0 {
				pending = random.Perm(len(faults))
			}
			<-halfway
			fault := faults[pending[0]]
			fault.run()
			counts["fault: "+fault.name]++
			pending = pending[1:]
			feeding.Wait()
		}
		close(todo)
		clients.Wait()

		for _, p := range plans {
			got := c.b.outcome(p.field, p.ref)
			c.shop.agrees(p.ref, got)
			if p.last.id != "" && p.last.status != "FAILED" && p.field != "start" && got.id != p.last.id {
				t.Errorf("%s: the acknowledged operation %s was lost", p.ref, p.last.id)
			}
			if got.serial > 0 {
				counts["done"]++
			} else {
				counts[fmt.Sprintf("unknown, with %d effects", len(c.shop.orders(p.ref)))]++
			}
			counts["second effects"] += max(len(c.shop.orders(p.ref))-1, 0)
		}
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			t.Logf("%6d  %s", counts[name], name)
		}
	})
}

// plan picks a write, and what the service will do to its first request.
func (c *cluster) plan(random *rand.Rand, n int, counts map[string]int) *plan {
	fields := []string{"buy", "pay", "transfer", "ship", "settle", "start"}
	p := &plan{field: fields[random.IntN(len(fields))], first: random.IntN(2), doubled: random.IntN(3) == 0}
	p.ref = fmt.Sprint(p.field, " ", n)
	counts["writes"]++
	work := time.Duration(random.IntN(30)) * time.Millisecond
	mishaps := []struct {
		name string
		run  script
	}{
		{"connection dropped before the effect", func(*order, func()) { hangUp() }},
		{"connection dropped after the effect", func(_ *order, act func()) { act(); hangUp() }},
		{"500 after the effect", func(o *order, act func()) { act(); o.status = 500 }},
		{"429", func(o *order, _ func()) { o.status = 429 }},
		{"reply after the timeout", func(_ *order, act func()) { time.Sleep(mixTimeout + 200*time.Millisecond); act() }},
	}
	run := script(func(_ *order, act func()) { time.Sleep(work); act() })
	if i := random.IntN(50); i < len(mishaps) {
		run = mishaps[i].run
		counts["service: "+mishaps[i].name]++
	}
	c.shop.on(p.ref, run)
	return p
}

// click is a client that tries each gateway in turn until it has an answer.
func (c *cluster) click(p *plan) {
	var wg sync.WaitGroup
	defer wg.Wait()
	gateways := []*gateway{c.a, c.b}
	if p.doubled {
		wg.Go(func() { c.shop.agrees(p.ref, gateways[1-p.first].write(p.field, p.ref)) })
	}
	for try := range 100 {
		p.last = gateways[(p.first+try)%2].write(p.field, p.ref)
		if c.shop.agrees(p.ref, p.last); p.last.code == "" || p.last.code == "OUTCOME_UNKNOWN" {
			return
		}
		time.Sleep(time.Duration(try) * 20 * time.Millisecond)
	}
}

// deliver is a service that repeats its callback until that is taken.
func (c *cluster) deliver(o order) {
	for c.t.Context().Err() == nil {
		status, _ := c.post(o.Notify, fmt.Sprintf(`{"serial": %d}`, o.Serial))
		if status != 0 && status != 503 {
			equal(c.t, "the callback of "+o.Ref, status, 200)
			return
		}
		time.Sleep(200 * time.Millisecond)
	}
}

type fault struct {
	name string
	run  func()
}

func (c *cluster) faults(random *rand.Rand) []fault {
	pick := func() *gateway { return []*gateway{c.a, c.b}[random.IntN(2)] }
	kill := fault{"kill -9", func() {
		g := pick()
		g.kill()
		g.start()
	}}
	lasting := func(d time.Duration, end func()) {
		time.Sleep(d)
		end()
	}
	return []fault{
		kill, kill,
		{"paused past its lease", func() {
			g := pick()
			g.pause()
			lasting(mixTimeout+2500*time.Millisecond, func() { g.signal(syscall.SIGCONT) })
		}},
		{"store down", func() { lasting(time.Duration(1+random.IntN(6))*time.Second, c.loseStore()) }},
		{"Redis down", func() { lasting(500*time.Millisecond, c.lose(c.redis)) }},
	}
}
