package telemetry_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/server/telemetry"
)

// request runs a query that loses its reviews to each of the codes.
func (r *rig) request(address, name string, codes ...resolvers.Code) {
	caller := &resolvers.Caller{Address: address}
	_, ended := r.Started(context.Background(), caller, ast.Query, name)
	for _, code := range codes {
		r.lose(caller, code, "")
	}
	ended()
}

// byName returns the report's entries. The sum of the others is under "*".
func (r *rig) byName(window time.Duration) map[string]telemetry.NamedTraffic {
	entries := map[string]telemetry.NamedTraffic{}
	for _, named := range r.Report(window).ByName {
		if named.Kind == "" {
			named.Name = "*"
		}
		entries[named.Name] = named
	}
	return entries
}

func TestNamesCountTheRequestsThatLostEachField(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, config.Default())
		r.request("a", "Product", resolvers.Timeout, resolvers.Timeout, resolvers.Unavailable)
		r.request("a", "Old")
		time.Sleep(31 * time.Second)
		r.request("a", "Product", resolvers.Timeout)
		r.request("b", "Product", resolvers.NotFound)
		r.request("b", "Product")

		for window, want := range map[time.Duration][3]uint64{time.Minute: {2, 4, 2}, 10 * time.Second: {1, 3, 1}} {
			all := r.byName(window)
			if got := [3]uint64{uint64(len(all)), all["Product"].Count, all["Product"].Lost[reviewsKey]}; got != want {
				t.Errorf("in %v: names, requests and losses are %v, want %v", window, got, want)
			}
		}
		if got := r.byName(time.Minute)["Product"].Degraded; got != 0.5 {
			t.Errorf("%v degraded", got)
		}
	})
}

func TestInventedNamesDisplaceNoNameInUse(t *testing.T) {
	for seed := range uint64(8) {
		synctest.Test(t, func(t *testing.T) {
			r, random := newRig(t, config.Default()), rand.New(rand.NewPCG(seed, 0))
			addresses, repeats := 1+random.IntN(2)*50, 1+random.IntN(3)
			const realNames, rounds = 20, 10
			for i := range realNames {
				r.request("0", fmt.Sprint("Real", i))
			}
			for round := range rounds {
				for i := range realNames {
					r.request("0", fmt.Sprint("Real", i))
				}
				for i := range 500 {
					for range repeats {
						r.request(fmt.Sprint(random.IntN(addresses)), fmt.Sprint("Invented", round, "_", i))
					}
				}
				time.Sleep(5 * time.Second)
			}
			all := r.byName(time.Minute)
			for i := range realNames {
				if got := all[fmt.Sprint("Real", i)].Count; got != rounds+1 {
					t.Errorf("seed %d: Real%d has %d requests", seed, i, got)
				}
			}
			if len(all) > 257 || all["*"].Count == 0 {
				t.Errorf("seed %d: %d entries, and %d other requests", seed, len(all), all["*"].Count)
			}
		})
	}
}

func TestANewNameGetsAPlaceDuringAFlood(t *testing.T) {
	r := newRig(t, config.Default())
	for i := range 1000 {
		r.request("proxy", fmt.Sprint("Once", i))
		r.request("proxy", "Behind"+fmt.Sprint(i/999)) // which is new in the last round
	}
	r.request("proxy", "Behind1")
	for i := range 3000 {
		r.request("greedy", fmt.Sprint("Thrice", i/3))
		if i == 2000 {
			r.request("browser", "Elsewhere")
			r.request("browser", "Elsewhere")
		}
	}
	if all := r.byName(time.Minute); all["Behind1"].Count == 0 || all["Elsewhere"].Count == 0 {
		t.Errorf("from the flood's own address: %d; from another: %d", all["Behind1"].Count, all["Elsewhere"].Count)
	}
}

func TestALongNameIsCut(t *testing.T) {
	r := newRig(t, config.Default())
	r.request("a", strings.Repeat("x", 1<<20))
	if all := r.byName(time.Minute); all[strings.Repeat("x", 100)].Count != 1 {
		t.Errorf("%d entries", len(all))
	}
}

func TestANameCostsARequestNoAllocation(t *testing.T) {
	r, caller := newRig(t, config.Default()), &resolvers.Caller{}
	name := strings.Clone("Product")
	allocs := testing.AllocsPerRun(1000, func() {
		_, ended := r.Started(context.Background(), caller, ast.Query, name)
		ended()
	})
	if allocs > 1 { // the function that Started returns
		t.Errorf("%v allocations", allocs)
	}
}
