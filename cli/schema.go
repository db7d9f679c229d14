package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/mainstay/mainstay/internal/schema"
)

func newSchema() *cobra.Command {
	var p project
	var directives bool
	cmd := &cobra.Command{
		Use:   "schema",
		Short: "Print the schema as clients see it, or a subgraph's for the composer",
		Example: `  mainstay schema > web/schema.graphql
  mainstay schema --directives > mainstay.graphqls`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			sdl := schema.Directives + "\n" + schema.GoDirectives
			if !directives {
				_, s, problems := p.inspect()
				if err := problems.Err(); err != nil {
					return err
				}
				sdl = s.SDL()
			}
			_, err := io.WriteString(cmd.OutOrStdout(), sdl)
			return err
		},
	}
	p.addFlags(cmd)
	cmd.Flags().BoolVar(&directives, "directives", false, "print the built-in directives instead, for an editor")
	return cmd
}
