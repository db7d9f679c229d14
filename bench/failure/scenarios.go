package failure

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/mainstay/mainstay/bench/hotels"
)

// productPage is a core call to catalog, and then a non-core call to social.
const productPage = `product(id: $id) { id review { id } }`

// settleTime is how long a gateway has to adapt before it is measured.
const settleTime = 5 * time.Second

// duringOutage measures a page while the service of its non-core data fails.
func duringOutage(name, page string, fail func(social *service)) scenario {
	const perSecond = 200
	return scenario{name, func(ctx context.Context, bed *testbed) ([]figure, error) {
		load := bed.load(page)
		load.offer(ctx, perSecond, time.Second)
		healthy := load.offer(ctx, perSecond, 3*time.Second)
		load.running.Wait()
		if healthy.share(isWhole) == 0 {
			return nil, errors.New("no page was whole with the services healthy:\n" + bed.gateway.Log())
		}
		fail(bed.social)
		// The breaker opens once the failures in its window outnumber those four seconds of successes.
		opening := load.offer(ctx, perSecond, 6*time.Second)
		open := load.offer(ctx, perSecond, 6*time.Second)
		load.finish()
		all := slices.Concat(opening, open)
		return []figure{
			share("pages with their core data", all.share(hasCore), 1),
			duration("slowest page", all.quantile(1), deadline+50*time.Millisecond),
			ratio("p99 once settled, to a healthy page's", float64(open.quantile(0.99))/float64(healthy.quantile(0.99)), 1.1),
		}, nil
	}}
}

func hang(s *service) { s.behave(steady(8 * time.Second)) }

func outage() group {
	return group{name: "outage", title: "A non-core service fails", backend: shop(), scenarios: []scenario{
		duringOutage("Hangs for 8 s", productPage, hang),
		duringOutage("Refuses", productPage, (*service).stop),
		duringOutage("Answers 500", productPage, func(s *service) { s.behave(failing(1)) }),
	}}
}

func subgraphOutage(graph *hotels.Graph) group {
	return group{name: "subgraph", title: "The subgraph of a nullable field fails", backend: federated(graph), scenarios: []scenario{
		duringOutage("Hangs for 8 s", `product: hotel(id: $id) { id available }`, hang),
	}}
}

func overload() group {
	const measured = 10 * time.Second
	// offer has the service work at half its capacity for warm, and then offers it too much. It returns the pages of each span.
	offer := func(ctx context.Context, bed *testbed, catalog *workers, times int, warm time.Duration, spans ...time.Duration) (all []pages) {
		bed.catalog.behave(catalog.take)
		// Core calls come at half the capacity, so each page makes 2×times calls in all.
		selection := []byte(`product(id: $id) { id }`)
		for n := 1; n < 2*times; n++ {
			selection = fmt.Appendf(selection, " extra%d: extra(id: %d) { id }", n, n)
		}
		usual, load := bed.load(`product(id: $id) { id } extra(id: $id) { id }`), bed.load(string(selection))
		usual.offer(ctx, catalog.perSecond()/4, warm)
		for _, span := range spans {
			all = append(all, load.offer(ctx, catalog.perSecond()/2, span))
		}
		usual.finish()
		load.finish()
		return all
	}
	settled := func(times int) scenario {
		return scenario{fmt.Sprint(times, " times its capacity"), func(ctx context.Context, bed *testbed) ([]figure, error) {
			catalog, from := newWorkers(4, 40*time.Millisecond), time.Now().Add(settleTime)
			settled := offer(ctx, bed, catalog, times, 0, settleTime, measured)[1]
			return []figure{
				share("pages with core data in time", settled.share(hasCoreInTime), 0.999),
				duration("p99", settled.quantile(0.99), 0),
				share("service busy", catalog.busy(from, measured), 0.8),
			}, nil
		}}
	}
	sudden := func(count int, work time.Duration, times int) scenario {
		name := fmt.Sprintf("A service of %d ms, from the first second at %d times", work.Milliseconds(), times)
		return scenario{name, func(ctx context.Context, bed *testbed) ([]figure, error) {
			all := offer(ctx, bed, newWorkers(count, work), times, 3*time.Second, measured)[0]
			return []figure{share("pages with core data in time", all.share(hasCoreInTime), 0.95)}, nil
		}}
	}
	return group{name: "overload", title: "One service serves both kinds, and is offered too much", backend: shop(), scenarios: []scenario{
		settled(4), settled(10),
		sudden(4, 20*time.Millisecond, 4), sudden(4, 20*time.Millisecond, 10),
		sudden(40, 400*time.Millisecond, 4), sudden(40, 400*time.Millisecond, 10),
	}}
}

// failing answers 500 to a share of calls.
func failing(share float64) behaviour {
	return func() (time.Duration, int) {
		if rand.Float64() < share {
			return usualLatency, http.StatusInternalServerError
		}
		return usualLatency, http.StatusOK
	}
}

func volume() group {
	fails := func(name string, share float64) scenario {
		return scenario{name, func(ctx context.Context, bed *testbed) ([]figure, error) {
			bed.social.behave(failing(share))
			load := bed.load(productPage)
			offered := load.offer(ctx, 300, 8*time.Second)
			load.finish()
			return []figure{ratio("calls received, to those offered", float64(bed.social.calls.Load())/float64(len(offered)), 1.1)}, nil
		}}
	}
	healthy := func(name string, social behaviour) scenario {
		return scenario{name, func(ctx context.Context, bed *testbed) ([]figure, error) {
			bed.social.behave(social)
			load := bed.load(productPage)
			all := slices.Concat(
				load.offer(ctx, 20, 3*time.Second),
				load.offer(ctx, 5000, 100*time.Millisecond),
				load.offer(ctx, 20, 2*time.Second),
				load.offer(ctx, 1000, 3*time.Second))
			load.finish()
			return []figure{
				share("pages with nothing shed", all.share(hasNothingShed), 1),
				share("whole pages", all.share(isWhole), 0),
			}, nil
		}}
	}
	return group{name: "volume", title: "Extra calls to a failing service, and none shed from a healthy one", backend: shop(), scenarios: []scenario{
		fails("Fails 30% of calls", 0.3),
		fails("Fails every call", 1),
		healthy("Bursts, at 100 ms", steady(100*time.Millisecond)),
		healthy("Bursts, at 1 to 800 ms", func() (time.Duration, int) {
			return time.Millisecond + rand.N(799*time.Millisecond), http.StatusOK
		}),
	}}
}

func saturation() group {
	const corePage = `product(id: $id) { id effort }`
	// atLeast is the part of its best rate of core-only pages that the gateway must keep up.
	play := func(times, atLeast float64) scenario {
		return scenario{fmt.Sprint(times, " times its capacity"), func(ctx context.Context, bed *testbed) ([]figure, error) {
			coreOnly, load := bed.load(corePage), bed.load(corePage+` extra(id: $id) { effort }`)
			best := coreOnly.capacity(3 * time.Second)
			coreOnly.finish()
			perSecond := times * load.capacity(3*time.Second)
			load.offer(ctx, perSecond, 2*settleTime)
			settled := load.offer(ctx, perSecond, 2*settleTime)
			load.finish()
			time.Sleep(2 * time.Second)                          // The gateway stops refusing.
			best = (best + coreOnly.capacity(3*time.Second)) / 2 // A machine's speed drifts.
			coreOnly.finish()
			worst := 1.0
			for second := range slices.Chunk(settled, len(settled)/10+1) {
				worst = min(worst, second.share(hasCoreInTime))
			}
			return []figure{
				share("whole pages", settled.share(isWhole), 0),
				share("pages with core data in time", settled.share(hasCoreInTime), 0),
				share("their rate, to the best for core-only pages", settled.share(hasCoreInTime)*perSecond/best, atLeast),
				share("the same in the worst second", worst*perSecond/best, 0),
				share("refused with Retry-After", settled.share(func(p *page) bool { return p.fault == refused }), 0),
				duration("p99", settled.quantile(0.99), 0),
			}, nil
		}}
	}
	return group{name: "saturation", title: "The gateway itself is offered too much", backend: shop(), oursOnly: true, scenarios: []scenario{
		play(1.7, 0), play(3.5, 0.8), play(6, 0.8),
	}}
}
