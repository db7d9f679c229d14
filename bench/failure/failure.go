// Package failure measures what becomes of pages when services fail or are
// overloaded. Every gateway has its default settings, and the load is open-loop:
// pages arrive on schedule, whatever became of the earlier ones.
package failure

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/mainstay/mainstay/bench/harness"
	"github.com/mainstay/mainstay/bench/hotels"
)

// deadline is Mainstay's default page deadline.
const deadline = 1500 * time.Millisecond

var contenderNames = []string{"mainstay", "tailcall", "mercurius", "grafbase", "hive"}

// Command is `scripts/bench failure`.
var Command = harness.Command{
	Name:    "failure",
	Summary: "pages under outages, overload, 10,000 waiting requests and a greedy client",
	Flags: func(flags *flag.FlagSet) harness.Run {
		groups := flags.String("scenarios", "outage,subgraph,overload,volume,waiting,saturation,greedy,greedy-variants", "the groups of scenarios to run")
		names := flags.String("contenders", strings.Join(contenderNames, ","), "the gateways to run them on")
		inputs := flags.String("inputs", "", "runs only these rows of the greedy tables: "+strings.Join(inputNames(), ", "))
		return func(ctx context.Context, lab *harness.Lab) error {
			if *inputs != "" {
				return run(ctx, lab, []string{"greedy", "greedy-variants"}, nil, strings.Split(*inputs, ","))
			}
			return run(ctx, lab, strings.Split(*groups, ","), strings.Split(strings.ToLower(*names), ","), inputNames())
		}
	},
}

// group is one table.
type group struct {
	name, title string
	backend
	scenarios []scenario
	// oursOnly is set when the scenarios need what only Mainstay's schema has.
	oursOnly bool
}

// scenario is one run of one gateway, which starts afresh, as do the services.
type scenario struct {
	name string
	run  func(context.Context, *testbed) ([]figure, error)
}

// figure is one cell of a table. Its target, if it has one, binds only Mainstay.
type figure struct {
	name, text, target string
	met                bool
}

// testbed is a gateway before two services, which answer in 20 ms until they are told otherwise.
type testbed struct {
	contender       harness.Contender
	gateway         *harness.Process
	catalog, social *service
}

func run(ctx context.Context, lab *harness.Lab, groups, names, inputs []string) error {
	chosen := slices.DeleteFunc([]group{outage(), overload(), volume(), waiting(), saturation()},
		func(g group) bool { return !slices.Contains(groups, g.name) })
	if slices.Contains(groups, "subgraph") {
		graph, err := hotels.Serve(ctx, lab, hotels.New())
		if err != nil {
			return err
		}
		chosen = append(chosen, subgraphOutage(graph))
	}
	tables := slices.DeleteFunc(greedyTables(), func(t greedyTable) bool { return !slices.Contains(groups, t.name) })
	if !areAmong(names, contenderNames) || !areAmong(inputs, inputNames()) || len(chosen)+len(tables) != len(groups) {
		return errors.New("a scenario, a contender or an input is unknown; -h lists them")
	}
	if err := lab.PinSelf(); err != nil {
		return err
	}
	var missed []string
	for _, g := range chosen {
		misses, err := g.report(ctx, lab, names)
		if err != nil {
			return err
		}
		missed = append(missed, misses...)
	}
	for _, t := range tables {
		misses, err := t.report(ctx, lab, inputs)
		if err != nil {
			return err
		}
		missed = append(missed, misses...)
	}
	if missed != nil {
		return fmt.Errorf("targets missed: %s", strings.Join(missed, "; "))
	}
	return nil
}

func areAmong(names, known []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(known, name) })
}

// report prints the group's table for the named contenders, and returns the targets that Mainstay missed.
func (g group) report(ctx context.Context, lab *harness.Lab, names []string) (missed []string, _ error) {
	contenders := slices.DeleteFunc(slices.Clone(g.contenders), func(c harness.Contender) bool {
		return !slices.Contains(names, strings.ToLower(c.Name)) || g.oursOnly && c.Name != harness.Ours
	})
	if len(contenders) == 0 {
		return nil, nil
	}
	header := []string{"", "Target"}
	for _, c := range contenders {
		header = append(header, c.Name)
	}
	table := harness.NewTable(g.title, header...)
	for _, s := range g.scenarios {
		var rows [][]string
		for _, c := range contenders {
			log.Printf("%s, %s: %s", g.name, s.name, c.Name)
			figures, err := s.measure(ctx, lab, g.backend, c)
			if err != nil {
				return nil, fmt.Errorf("%s, %s: %w", c.Name, s.name, err)
			}
			for i, f := range figures {
				if i == len(rows) {
					rows = append(rows, []string{s.name + ": " + f.name, f.target})
				}
				rows[i] = append(rows[i], f.text)
				if c.Name == harness.Ours && f.target != "" && !f.met {
					missed = append(missed, rows[i][0])
				}
			}
		}
		for _, row := range rows {
			table.Add(row...)
		}
	}
	fmt.Print(table)
	return missed, nil
}

func (s scenario) measure(ctx context.Context, lab *harness.Lab, b backend, c harness.Contender) (_ []figure, err error) {
	bed := &testbed{contender: c}
	if bed.catalog, err = startService(b.catalog); err != nil {
		return nil, err
	}
	defer bed.catalog.stop()
	if bed.social, err = startService(b.social); err != nil {
		return nil, err
	}
	defer bed.social.stop()
	if bed.gateway, err = c.Start(ctx, lab); err != nil {
		return nil, err
	}
	defer bed.gateway.Stop()
	figures, err := s.run(ctx, bed)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return figures, err
}

// share is a figure that should be at least the given part of the whole, or has no target when that is 0.
func share(name string, got, atLeast float64) figure {
	f := figure{name: name, text: fmt.Sprintf("%.1f%%", float64(int(1000*got))/10), met: got >= atLeast}
	if atLeast > 0 {
		f.target = fmt.Sprintf("≥ %.4g%%", 100*atLeast)
	}
	return f
}

func ratio(name string, got, atMost float64) figure {
	return figure{name: name, text: harness.Ratio(got), target: "≤ " + harness.Ratio(atMost), met: got <= atMost}
}

// duration is a figure that should be at most the given time, or has no target when that is 0.
func duration(name string, got, atMost time.Duration) figure {
	f := figure{name: name, text: milliseconds(got), met: got <= atMost}
	if atMost > 0 {
		f.target = "≤ " + milliseconds(atMost)
	}
	return f
}

func milliseconds(d time.Duration) string { return harness.Number(d.Seconds()*1000) + " ms" }
