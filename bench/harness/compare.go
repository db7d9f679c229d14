package harness

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"slices"
	"strings"
)

// Comparison measures what a request costs each contender, side by side.
type Comparison struct {
	workloads, contenders string
	chart                 string
	seconds               float64
	rounds                int
	profile               bool
}

// NewComparison declares the flags that set up a comparison.
func NewComparison(flags *flag.FlagSet) *Comparison {
	c := &Comparison{}
	flags.StringVar(&c.workloads, "workloads", "", "run only these `names`, with commas between")
	flags.StringVar(&c.contenders, "contenders", "", "run only these `names`, with commas between")
	flags.Float64Var(&c.seconds, "seconds", 0.5, "length of each round")
	flags.IntVar(&c.rounds, "rounds", 9, "rounds for each contender, of which the median counts")
	flags.BoolVar(&c.profile, "profile", false, "save Mainstay's CPU and allocation profiles from one more round")
	flags.StringVar(&c.chart, "chart", "", "also draw the main rows in this SVG `file`")
	return c
}

// Run measures the workloads and prints the tables. A contender that fails a
// workload leaves its cell empty and makes Run fail, once the rest is done.
func (c *Comparison) Run(ctx context.Context, lab *Lab, workloads []Workload) error {
	workloads, err := c.choose(workloads)
	if err != nil {
		return err
	}
	lab.profiled = c.profile
	if err := lab.PinSelf(); err != nil {
		return err
	}

	var rows []row
	var failures []error
	for _, w := range workloads {
		if w.Prepare != nil {
			if err := w.Prepare(ctx); err != nil {
				return fmt.Errorf("preparing %s: %w", w.Name, err)
			}
		}
		row := row{workload: w.Name, headline: w.Headline, charted: w.Headline || w.Charted}
		for _, e := range c.race(ctx, lab, &w) {
			if e.err != nil {
				failures = append(failures, fmt.Errorf("%s on %s: %w", e.Name, w.Name, e.err))
				log.Println(failures[len(failures)-1])
				continue
			}
			result := e.result()
			log.Printf("%-15s %-12s %s µs", w.Name, e.Name, Number(result.cpu))
			row.results = append(row.results, result)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		rows = append(rows, row)
	}
	report(rows)
	if c.chart != "" {
		failures = append(failures, saveChart(lab.Path(c.chart), rows))
	}
	return errors.Join(failures...)
}

// choose keeps the workloads and contenders that the flags name.
func (c *Comparison) choose(all []Workload) ([]Workload, error) {
	if c.rounds < 1 || c.seconds <= 0 {
		return nil, errors.New("-rounds and -seconds must be above zero")
	}
	var workloadNames, contenderNames []string
	for _, w := range all {
		workloadNames = append(workloadNames, strings.ToLower(w.Name))
		for _, contender := range w.Contenders {
			if name := strings.ToLower(contender.Name); !slices.Contains(contenderNames, name) {
				contenderNames = append(contenderNames, name)
			}
		}
	}
	skipWorkload, err := unlisted(c.workloads, workloadNames)
	if err != nil {
		return nil, err
	}
	skipContender, err := unlisted(c.contenders, contenderNames)
	if err != nil {
		return nil, err
	}
	var chosen []Workload
	for _, w := range all {
		w.Contenders = slices.DeleteFunc(slices.Clone(w.Contenders), func(c Contender) bool { return skipContender(c.Name) })
		if !skipWorkload(w.Name) && len(w.Contenders) > 0 {
			chosen = append(chosen, w)
		}
	}
	return chosen, nil
}

// unlisted returns a test for the names that a flag's list leaves out. An empty list leaves out none.
func unlisted(list string, known []string) (func(name string) bool, error) {
	names := strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' })
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%q is not one of %s", name, strings.Join(known, ", "))
		}
	}
	return func(name string) bool { return len(names) > 0 && !slices.Contains(names, strings.ToLower(name)) }, nil
}
