package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mainstay/mainstay/cli/internal/explain"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/value"
)

type explainCommand struct {
	project
	options   explain.Options
	variables string
	survive   []string
	json      bool
}

func newExplain() *cobra.Command {
	var c explainCommand
	cmd := &cobra.Command{
		Use:   "explain QUERY_FILE...",
		Short: "Show an operation's calls, its worst-case time, and what it loses in each outage",
		Long: `Explain shows an operation's calls as a waterfall: which are core, which repeat
for each item of a list, how long the response can take, and what is left of it
when each service is down. It calls no service.`,
		Example: `  mainstay explain page.graphql
  mainstay explain --survive reviews,search web/queries/*.graphql`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, files []string) error { return c.run(cmd.OutOrStdout(), files) },
	}
	c.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&c.survive, "survive", nil, "fail if one of these `services` could take a page down")
	flags.BoolVar(&c.json, "json", false, "print JSON")
	flags.StringVar(&c.options.Operation, "operation", "", "explain only the operation with this `name`")
	flags.StringVar(&c.variables, "variables", "{}", "a JSON `object` that decides @skip, @include, @defer and @stream")
	flags.BoolVar(&c.options.Whole, "no-defer", false, "explain for a client that cannot take @defer and @stream")
	return cmd
}

func (c *explainCommand) run(out io.Writer, files []string) error {
	cfg, s, problems := c.inspect()
	if err := problems.Err(); err != nil {
		return err
	}
	for _, name := range c.survive {
		if cfg.Services[name] == nil {
			return fmt.Errorf("--survive names %q, which is not a service. %s", name, problem.Choose(name, maps.Keys(cfg.Services)))
		}
	}
	if c.options.Variables = value.FromJSON([]byte(c.variables)); c.options.Variables.Kind() != value.Object {
		return errors.New(`--variables must be a JSON object, such as '{"signedIn": true}'`)
	}
	var reports []explain.Report
	for _, file := range files {
		some, err := explain.File(cfg, s, file, c.options)
		if err != nil {
			return err
		}
		reports = append(reports, some...)
	}
	if len(reports) == 0 {
		return fmt.Errorf("there is no operation %q in %s", c.options.Operation, strings.Join(files, ", "))
	}
	return errors.Join(c.print(out, reports), c.checkSurvival(reports))
}

func (c *explainCommand) print(out io.Writer, reports []explain.Report) error {
	if c.json {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(reports)
	}
	texts := make([]string, len(reports))
	for i, report := range reports {
		texts[i] = report.Text()
	}
	_, err := io.WriteString(out, strings.Join(texts, "\n"))
	return err
}

func (c *explainCommand) checkSurvival(reports []explain.Report) error {
	var problems problem.List
	for _, report := range reports {
		for _, outage := range report.Outages {
			if outage.PageDown && slices.Contains(c.survive, outage.Service) {
				problems = append(problems, problem.Problem{
					File:    report.File,
					Message: fmt.Sprintf("%s does not survive an outage of %s", report.Title(), outage.Service),
					Hint:    "Make the fields that call it nullable and not @core, or defer them.",
				})
			}
		}
	}
	return problems.Err()
}
