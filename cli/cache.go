package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mainstay/mainstay/guard/cache"
)

func newCache() *cobra.Command {
	var port adminPort
	var what cache.Purge
	purge := &cobra.Command{
		Use:   "purge",
		Short: "Remove cached answers by tag, field or service",
		Long: "Remove cached answers through a running gateway's admin port, so that they do not even stand in during an outage.\n" +
			"With redis in the settings, a purge reaches every instance.",
		Example: "  mainstay cache purge --tag repo:42\n  mainstay cache purge --field Query.repo --service social",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := port.client()
			if err != nil {
				return err
			}
			purged, err := client.Purge(cmd.Context(), what)
			switch {
			case err != nil:
			case purged.Everywhere:
				fmt.Fprintln(cmd.OutOrStdout(), "Purged on every instance.")
			default:
				fmt.Fprintln(cmd.OutOrStdout(), "Purged on this instance. Without redis in the settings, any others keep their own caches.")
			}
			return err
		},
	}
	flags := purge.Flags()
	flags.StringArrayVar(&what.Tags, "tag", nil, "the answers that have this `TAG`")
	flags.StringArrayVar(&what.Fields, "field", nil, "the answers of this `Type.field`")
	flags.StringArrayVar(&what.Services, "service", nil, "the answers of this `SERVICE`")
	flags.BoolVar(&what.All, "all", false, "every answer")
	purge.MarkFlagsOneRequired("tag", "field", "service", "all")
	port.addFlags(purge)

	cmd := &cobra.Command{
		Use:   "cache",
		Short: "Purge what @cache holds",
		// Without these two, a misspelt subcommand would print the help and succeed.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(purge)
	return cmd
}
