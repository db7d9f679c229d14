// Package writes measures keyed writes and deferred results on each store.
package writes

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"path/filepath"
	"strings"
	"time"

	"github.com/mainstay/mainstay/bench/harness"
	"github.com/mainstay/mainstay/guard/store/storetest"
)

// Command is the write benchmark.
var Command = harness.Command{
	Name:    "writes",
	Summary: "keyed writes beside the database's own commits, waiting requests, and callbacks",
	Flags: func(flags *flag.FlagSet) harness.Run {
		b := &benchmark{}
		flags.StringVar(&b.stores, "stores", "sqlite,postgres", "the stores to measure")
		flags.DurationVar(&b.length, "length", 3*time.Second, "the length of one measurement")
		flags.IntVar(&b.rounds, "rounds", 3, "how often to repeat each; the median counts")
		flags.IntVar(&b.clients, "clients", 32, "the number of concurrent clients")
		flags.IntVar(&b.waiters, "waiters", 10_000, "the number of waiting requests")
		return b.run
	},
}

type benchmark struct {
	stores                   string
	length                   time.Duration
	rounds, clients, waiters int

	rates, waits *harness.Table
}

// rig is two gateways on one store. The first takes the requests, and the second the callbacks.
type rig struct {
	name, store string
	shop        *shop
	gateways    [2]*harness.Process
}

func (b *benchmark) run(ctx context.Context, lab *harness.Lab) error {
	b.rates = harness.NewTable("Keyed writes", "Store", "Clients", "Writes/s", "Two bare commits/s", "Share",
		"Median ms", "Without a key, ms", "Added ms", "Two bare commits, ms")
	b.waits = harness.NewTable("Deferred results", "Store", "Other requests waiting", "Gateway MB",
		"Callback to answer, median ms", "p99 ms")
	for name := range strings.SplitSeq(b.stores, ",") {
		if err := b.measure(ctx, lab, name); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	fmt.Print(b.rates, b.waits)
	return nil
}

func (b *benchmark) measure(ctx context.Context, lab *harness.Lab, name string) (err error) {
	r := &rig{name: name, store: "sqlite:" + filepath.Join(lab.Temp, "store.db")}
	switch name {
	case "sqlite":
	case "postgres":
		server, err := storetest.StartPostgres()
		if err != nil {
			return err
		}
		defer server.Close()
		r.store = server.URL
	default:
		return errors.New("no such store: use sqlite or postgres")
	}
	if r.shop, err = startShop(b.waiters); err != nil {
		return err
	}
	defer r.shop.close()
	gateway := harness.Mainstay("bench/writes/mainstay.yaml")
	gateway.Env = append(gateway.Env, "STORE="+r.store, "SHOP_URL="+r.shop.url, fmt.Sprint("PUBLIC_URL=http://127.0.0.1:", gateway.Port+1))
	for i := range r.gateways {
		// Nothing is pinned: the database needs its share of every core too.
		if r.gateways[i], err = gateway.StartOn(ctx, lab, harness.BothCores); err != nil {
			return err
		}
		defer r.gateways[i].Stop()
		gateway.Port++
	}
	for _, clients := range []int{1, b.clients} {
		log.Printf("%s: writes from %d clients", name, clients)
		if err := b.measureRates(ctx, r, clients); err != nil {
			return err
		}
	}
	return b.measureWaits(ctx, r)
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.2f", d.Seconds()*1000) }
