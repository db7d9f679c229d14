package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/mainstay/mainstay/cli/cases"
	"github.com/mainstay/mainstay/internal/problem"
)

func newTest() *cobra.Command {
	var runner cases.Runner
	cmd := &cobra.Command{
		Use:   "test [FILE|FOLDER...]",
		Short: "Run the project's case files",
		Long: `Test runs case files: by default, each .txtar file in the folder "tests" beside
the settings. A case holds the services' replies, queries, and the results that
they must give. It needs no secrets, store or network. The exit code is 1 if any fails.`,
		Example: `  mainstay test
  mainstay test --update tests/checkout.txtar`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			files, err := findCases(runner.Settings, paths)
			if err != nil {
				return err
			}
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			results, err := runCases(ctx, &runner, files)
			if err != nil {
				return err
			}
			return printResults(cmd.OutOrStdout(), files, results)
		},
	}
	configFlag(cmd, &runner.Settings)
	cmd.Flags().BoolVar(&runner.Update, "update", false, "write what the gateway did into the cases, in place of what they expect")
	return cmd
}

// findCases returns the cases in paths, or else the project's own.
func findCases(settings string, paths []string) ([]string, error) {
	if len(paths) > 0 {
		return cases.Find(paths...)
	}
	files, err := cases.Find(filepath.Join(filepath.Dir(settings), cases.DefaultDir))
	if err != nil {
		return nil, fmt.Errorf("%w\nCases are .txtar files in the folder %q beside %s. To begin one, write a line \"-- query --\" and a query", err, cases.DefaultDir, settings)
	}
	return files, nil
}

func runCases(ctx context.Context, runner *cases.Runner, files []string) ([]*cases.Result, error) {
	results := make([]*cases.Result, len(files))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, file := range files {
		group.Go(func() (err error) {
			if err = ctx.Err(); err == nil {
				results[i], err = runner.Run(ctx, file)
			}
			return err
		})
	}
	return results, group.Wait()
}

func printResults(w io.Writer, files []string, results []*cases.Result) error {
	failed, updated := 0, 0
	for i, result := range results {
		switch name := problem.ShortPath(files[i]); {
		case len(result.Failures) > 0:
			failed++
			fmt.Fprintf(w, "FAIL     %s\n\n%s\n\n", name, result.Report())
		case result.Updated:
			updated++
			fmt.Fprintln(w, "updated ", name)
		default:
			fmt.Fprintln(w, "ok      ", name)
		}
	}
	summary := []string{fmt.Sprint(len(files)-failed-updated, " passed")}
	if updated > 0 {
		summary = append(summary, fmt.Sprint(updated, " updated"))
	}
	if failed > 0 {
		return errors.New(strings.Join(append(summary, fmt.Sprint(failed, " failed")), ", "))
	}
	_, err := fmt.Fprintln(w, strings.Join(summary, ", "))
	return err
}
