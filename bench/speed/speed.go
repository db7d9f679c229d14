// Package speed holds the workloads that measure what a request costs.
package speed

import (
	"context"
	"encoding/json"
	"flag"

	"github.com/itchyny/gojq"

	"github.com/mainstay/mainstay/bench/blog"
	"github.com/mainstay/mainstay/bench/harness"
)

// Command runs the workloads that Mainstay is tuned for.
var Command = command("speed", "CPU, throughput, latency and memory on the main workloads", restWorkloads, adapterWorkloads, goWorkloads, federatedWorkloads)

// A suite sets up what its workloads need beyond the blog, and returns them.
type suite func(context.Context, *fixture) ([]harness.Workload, error)

// fixture is the running blog, and its data as jq reads it.
type fixture struct {
	lab     *harness.Lab
	data    *blog.Data
	service *blog.Service
	tree    any
}

func command(name, summary string, suites ...suite) harness.Command {
	return harness.Command{Name: name, Summary: summary, Flags: func(flags *flag.FlagSet) harness.Run {
		comparison := harness.NewComparison(flags)
		return func(ctx context.Context, lab *harness.Lab) error {
			f, err := newFixture(ctx, lab)
			if err != nil {
				return err
			}
			var workloads []harness.Workload
			for _, suite := range suites {
				more, err := suite(ctx, f)
				if err != nil {
					return err
				}
				workloads = append(workloads, more...)
			}
			return comparison.Run(ctx, lab, workloads)
		}
	}}
}

func newFixture(ctx context.Context, lab *harness.Lab) (*fixture, error) {
	f := &fixture{lab: lab, data: blog.New()}
	var err error
	if f.tree, err = asTree(f.data); err != nil {
		return nil, err
	}
	f.service, err = blog.Serve(ctx, lab, f.data.Replies())
	return f, err
}

// asTree returns data as jq reads it.
func asTree(data any) (tree any, err error) {
	text, err := json.Marshal(data)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(text, &tree)
	return tree, err
}

// jq returns what a program makes of the blog's data.
func (f *fixture) jq(program string) any {
	return runJQ(`. as $blog | def author: $blog.users[.userId - 1]; `+program, f.tree)
}

// runJQ returns the result of a program, which is a constant of this package.
func runJQ(program string, input any) any {
	query, err := gojq.Parse(program)
	if err != nil {
		panic(err)
	}
	result, _ := query.Run(input).Next()
	if err, failed := result.(error); failed {
		panic(err)
	}
	return result
}

// workload returns a query over the blog. The jq program in want gives its answer,
// which therefore comes from the data and from no gateway.
func (f *fixture) workload(name string, calls int64, query, want string, contenders ...harness.Contender) harness.Workload {
	return harness.Workload{
		Name: name, Contenders: contenders,
		Query: query, Check: harness.Answers(f.jq(want)),
		Calls: calls, CallCount: f.service.Calls,
	}
}
