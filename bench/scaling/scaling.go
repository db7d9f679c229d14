// Package scaling compares Mainstay's throughput on one core and on two. With two
// cores in all, none is left for a load, so everything runs in one process: see inprocess.
package scaling

import (
	"context"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/mainstay/mainstay/bench/harness"
	"github.com/mainstay/mainstay/bench/speed"
)

// Command prints requests a second on each number of cores, and their ratio.
var Command = harness.Command{
	Name: "scaling", Summary: "throughput on two cores against one, in process",
	Flags: func(flags *flag.FlagSet) harness.Run {
		seconds := flags.Float64("seconds", 2, "length of each round")
		rounds := flags.Int("rounds", 3, "rounds on each number of cores, of which the median counts")
		return func(ctx context.Context, lab *harness.Lab) error {
			return run(ctx, lab, time.Duration(*seconds*float64(time.Second)), max(*rounds, 1))
		}
	},
}

func run(ctx context.Context, lab *harness.Lab, length time.Duration, rounds int) error {
	program, err := lab.Build(ctx, "bench/scaling/inprocess")
	if err != nil {
		return err
	}
	table := harness.NewTable("Requests a second, in process", "Workload", "One core", "Two cores", "Gain")
	for _, w := range [][2]string{{"list", speed.ListQuery}, {"nested", speed.NestedQuery}, {"page", speed.PageQuery}} {
		rates := map[harness.Cores][]float64{}
		for range rounds {
			for _, cores := range []harness.Cores{harness.GatewayCore, harness.BothCores} {
				cmd := lab.Command(ctx, cores, program, "-config", lab.Path("bench/speed/mainstay/mainstay.yaml"), "-query", w[1], "-for", length.String())
				cmd.Stderr = os.Stderr
				var rate float64
				out, err := cmd.Output()
				if err == nil {
					_, err = fmt.Sscan(string(out), &rate)
				}
				if err != nil {
					return fmt.Errorf("%s: %w", w[0], err)
				}
				rates[cores] = append(rates[cores], rate)
			}
		}
		one, two := harness.Quantile(rates[harness.GatewayCore], 0.5), harness.Quantile(rates[harness.BothCores], 0.5)
		table.Add(w[0], harness.Number(one), harness.Number(two), harness.Ratio(two/one))
	}
	fmt.Print(table)
	return nil
}
