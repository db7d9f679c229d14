package cli

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/resolvers/grpc"
	"github.com/mainstay/mainstay/server/documents"
)

func newCheck() *cobra.Command {
	var p project
	var strict bool
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Report every mistake in the settings and the schema",
		Long: `Check reports every mistake in the settings and the schema, each with its file,
line and a hint, and exits with 1 if there is any. It calls no service.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, s, problems := p.inspect()
			if s != nil {
				_, protos := grpc.Load(cfg, s)
				problems = slices.Concat(problems, protos, documents.Check(cfg, s))
			}
			// A machine without the project's secrets lacks its keys too.
			if cfg != nil && !p.allowUnset {
				problems = append(problems, cfg.MissingKeyFiles()...)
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
