package cli

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/mainstay/mainstay/cli/internal/live"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/redis"
	"github.com/mainstay/mainstay/resolvers/grpc"
	"github.com/mainstay/mainstay/server/documents"
)

func newCheck() *cobra.Command {
	var p project
	var strict, isLive bool
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Report every mistake in the settings and the schema",
		Long: `Check reports every mistake in the settings and the schema, each with its file,
line and a hint, and exits with 1 if there is any. It calls no service, unless
--live has it ask each GraphQL and gRPC service to describe itself.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, s, problems := p.inspect()
			if s != nil {
				_, protos := grpc.Load(cfg, s)
				problems = slices.Concat(problems, protos, documents.Check(cfg, s))
			}
			if cfg != nil {
				problems = append(problems, checkRedis(cfg)...)
			}
			// A machine without the project's secrets lacks its keys too.
			if cfg != nil && !p.allowUnset {
				problems = append(problems, cfg.MissingKeyFiles()...)
			}
			compared := ""
			if isLive && problems.Err() == nil {
				fields, differences := live.Check(cmd.Context(), cfg, s)
				problems, compared = append(problems, differences...), ", "+english.Plural(fields, "field", "")+" compared with a running service"
			}
			if problems.Err() != nil || strict && len(problems) > 0 {
				return problems
			}
			if len(problems) > 0 {
				printProblems(cmd.ErrOrStderr(), problems)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s is sound: %s, %s%s\n", problem.ShortPath(cfg.File),
				english.Plural(len(s.Objects), "object type", ""), english.Plural(len(cfg.Services), "service", ""), compared)
			return nil
		},
	}
	p.addFlags(cmd)
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	cmd.Flags().BoolVar(&isLive, "live", false, "compare each @graphql and @grpc field with its running service")
	cmd.MarkFlagsMutuallyExclusive("live", "allow-unset")
	return cmd
}

// checkRedis has the Redis client read the parameters of its URL, as it does when a gateway starts.
func checkRedis(cfg *config.Config) problem.List {
	if cfg.Redis == "" || !cfg.Knows("redis") {
		return nil
	}
	client, err := redis.New(cfg.Redis)
	if err != nil {
		return problem.List{cfg.Problem("redis", err.Error(), "Correct the URL. Its parameters are go-redis's options, such as pool_size.")}
	}
	_ = client.Close() // it has sent nothing
	return nil
}
