package cli

import (
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/server/documents"
	"github.com/mainstay/mainstay/resolvers/grpc"
)

func newCheck() *cobra.Command {
	var p project
	var strict bool
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Report every mistake in the settings and the schema",
		Long: `Check reports every mistake in the settings and the schema, each with its file,
line and cure, and exits with 1 if there is any. It calls no service.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, s, problems := p.inspect()
			if problems.Err() == nil {
				_, more := grpc.Load(cfg, s)
				problems = append(problems, more...)
			}
			if problems.Err() == nil {
				problems = append(problems, documents.Check(cfg, s)...)
			}
			if problems.Err() != nil || strict && len(problems) > 0 {
				return problems
			}
			if len(problems) > 0 {
				printProblems(cmd.ErrOrStderr(), problems)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s is sound: %s, %s\n", problem.ShortPath(cfg.File),
				english.Plural(len(s.Objects), "object type", ""), english.Plural(len(cfg.Services), "service", ""))
			return nil
		},
	}
	p.addFlags(cmd)
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	return cmd
}
