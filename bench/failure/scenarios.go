package failure

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"
)

// productPage is a core call to catalog, and then a non-core call to social.
const productPage = `product(id: $id) { id review { id } }`

// settleTime is how long a gateway has to adapt before it is measured.
const settleTime = 5 * time.Second

func outage() group {
	const perSecond = 200
	measure := func(name string, fail func(social *service)) scenario {
		return scenario{name, func(ctx context.Context, bed *testbed) ([]figure, error) {
			load := bed.load(productPage)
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
	return group{name: "outage", title: "A non-core service fails", scenarios: []scenario{
		measure("Hangs for 8 s", func(s *service) { s.behave(steady(8 * time.Second)) }),
		measure("Refuses", (*service).stop),
		measure("Answers 500", func(s *service) { s.behave(failing(1)) }),
	}}
}

func overload() group {
	const measured = 10 * time.Second
	measure := func(times int) scenario {
		return scenario{fmt.Sprint(times, " times its capacity"), func(ctx context.Context, bed *testbed) ([]figure, error) {
			catalog := newWorkers(4, 40*time.Millisecond)
			bed.catalog.behave(catalog.take)
			// Core calls come at half the capacity, so each page makes 2×times calls in all.
			selection := []byte(`product(id: $id) { id }`)
			for n := 1; n < 2*times; n++ {
				selection = fmt.Appendf(selection, " extra%d: extra(id: %d) { id }", n, n)
			}
			load := bed.load(string(selection))
			load.offer(ctx, catalog.perSecond()/2, settleTime)
			from := time.Now()
			settled := load.offer(ctx, catalog.perSecond()/2, measured)
			load.finish()
			return []figure{
				share("pages with core data in time", settled.share(hasCoreInTime), 0.999),
				duration("p99", settled.quantile(0.99), 0),
				share("service busy", catalog.busy(from, measured), 0.8),
			}, nil
		}}
	}
	return group{name: "overload", title: "One service serves both kinds, and is offered too much", scenarios: []scenario{measure(4), measure(10)}}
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
	return group{name: "volume", title: "Extra calls to a failing service, and none shed from a healthy one", scenarios: []scenario{
		fails("Fails 30% of calls", 0.3),
		fails("Fails every call", 1),
		healthy("Bursts, at 100 ms", steady(100*time.Millisecond)),
		healthy("Bursts, at 1 to 800 ms", func() (time.Duration, int) {
			return time.Millisecond + rand.N(799*time.Millisecond), http.StatusOK
		}),
	}}
}

func saturation() group {
	measure := func(name string, times float64) scenario {
		return scenario{name, func(ctx context.Context, bed *testbed) ([]figure, error) {
			load := bed.load(`product(id: $id) { id effort } extra(id: $id) { effort }`)
			perSecond := times * load.capacity(3*time.Second)
			load.offer(ctx, perSecond, 2*settleTime)
			settled := load.offer(ctx, perSecond, settleTime)
			load.finish()
			return []figure{
				share("whole pages", settled.share(isWhole), 0),
				share("pages with core data in time", settled.share(hasCoreInTime), 0),
				share("refused with Retry-After", settled.share(func(p *page) bool { return p.fault == refused }), 0),
				duration("p99", settled.quantile(0.99), 0),
			}, nil
		}}
	}
	return group{name: "saturation", title: "The gateway itself is offered too much", oursOnly: true, scenarios: []scenario{
		measure("1.7 times its capacity", 1.7), measure("3.5 times its capacity", 3.5), measure("6 times its capacity", 6),
	}}
}
