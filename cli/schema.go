package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
)

func newSchema() *cobra.Command {
	var p project
	var directives, settings bool
	cmd := &cobra.Command{
		Use:   "schema",
		Short: "Print the schema as clients see it, or a subgraph's for the composer",
		Example: `  mainstay schema > web/schema.graphql
  mainstay schema --directives > .mainstay/directives.graphqls
  mainstay schema --settings > .mainstay/settings.json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if settings {
				text, err := config.JSONSchema()
				if err == nil {
					_, err = cmd.OutOrStdout().Write(text)
				}
				return err
			}
			sdl := editorDirectives()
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
	cmd.Flags().BoolVar(&settings, "settings", false, "print a JSON Schema of mainstay.yaml instead, for an editor")
	cmd.MarkFlagsMutuallyExclusive("directives", "settings")
	return cmd
}

func editorDirectives() string { return schema.Directives + "\n" + schema.GoDirectives }
