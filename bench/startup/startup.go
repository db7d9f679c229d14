// Package startup times the commands on large projects: OpenAPI descriptions
// and supergraphs of its own making.
package startup

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/mainstay/mainstay/bench/harness"
)

// Command times `import`, `check` and `serve` at three sizes, to show that the time grows in step.
var Command = harness.Command{
	Name: "startup", Summary: "import, check and start-up on large schemas and supergraphs",
	Flags: func(*flag.FlagSet) harness.Run { return run },
}

func run(ctx context.Context, lab *harness.Lab) error {
	if err := largeSchemas(ctx, lab); err != nil {
		return err
	}
	return largeSupergraphs(ctx, lab)
}

func largeSchemas(ctx context.Context, lab *harness.Lab) error {
	mainstay, err := lab.Build(ctx, ".")
	if err != nil {
		return err
	}
	table := harness.NewTable("Large schemas", "Operations", "Schema, kB", "import, ms", "check, ms", "Start to first answer, ms", "Memory, MB")
	for _, operations := range []int{100, 1000, 10_000} {
		row, err := measure(ctx, lab, mainstay, operations)
		if err != nil {
			return fmt.Errorf("%d operations: %w", operations, err)
		}
		log.Println(row)
		table.Add(row...)
	}
	fmt.Print(table)
	return nil
}

func measure(ctx context.Context, lab *harness.Lab, mainstay string, operations int) ([]string, error) {
	dir := filepath.Join(lab.Temp, fmt.Sprint(operations))
	file, settings := dir+".json", filepath.Join(dir, "mainstay.yaml")
	text, err := json.Marshal(description(operations))
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(file, text, 0o644); err != nil {
		return nil, err
	}

	var times []string
	since := func(start time.Time) { times = append(times, harness.Number(time.Since(start).Seconds()*1e3)) }
	for _, args := range [][]string{{mainstay, "import", "openapi", file, "--out", dir}, {mainstay, "check", "--config", settings}} {
		start := time.Now()
		if out, err := lab.Command(ctx, harness.AllCores, args...).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%s: %w\n%s", args[1], err, harness.Excerpt(out))
		}
		since(start)
	}

	start := time.Now()
	gateway, err := harness.Mainstay(settings).StartOn(ctx, lab, harness.AllCores)
	if err != nil {
		return nil, err
	}
	defer gateway.Stop()
	answer, err := harness.Get(ctx, gateway.URL()+"?query="+url.QueryEscape("{ __typename }"))
	if err != nil {
		return nil, err
	}
	since(start)
	if err := harness.Answers(object{"__typename": "Query"})(answer); err != nil {
		return nil, err
	}

	memory, err := gateway.Memory()
	if err != nil {
		return nil, err
	}
	schema, err := os.Stat(filepath.Join(dir, "large.graphqls"))
	if err != nil {
		return nil, err
	}
	row := append([]string{harness.Number(float64(operations)), harness.Number(float64(schema.Size()) / 1e3)}, times...)
	return append(row, harness.Number(float64(memory.Now)/1e6)), nil
}
