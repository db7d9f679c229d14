package cli

import (
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mainstay/mainstay/cli/demo"
	"github.com/mainstay/mainstay/internal/config"
)

const demoBanner = `The storefront is running.

  Shop       %s
  GraphiQL   %s/
  Dashboard  %s

Press Ctrl-C to stop. Nothing is left behind.
`

// NewDemo returns the demo command. storefront holds the repository's own
// mainstay.yaml and schema.graphqls, which only package main can embed.
func NewDemo(storefront fs.FS) *cobra.Command {
	var listen, admin string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run a storefront whose services you can break",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			// With its output piped to a reader that has left, the demo must still get to clean up.
			signal.Ignore(syscall.SIGPIPE)

			opts := demo.Options{Project: storefront}
			if opts.Public, err = demo.Listen(ctx, listen, !cmd.Flags().Changed("listen")); err != nil {
				return fmt.Errorf("--listen: %w", err)
			}
			defer opts.Public.Close()
			if opts.Admin, err = demo.Listen(ctx, admin, !cmd.Flags().Changed("admin")); err != nil {
				return fmt.Errorf("--admin: %w", err)
			}
			running, err := demo.Start(opts)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), demoBanner, running.Shop, running.Origin, running.Dashboard)
			<-ctx.Done()
			return running.Close()
		},
	}
	defaults := config.Default()
	cmd.Flags().StringVar(&listen, "listen", defaults.Listen, "the `address` of the shop and GraphiQL; the default moves when it is busy")
	cmd.Flags().StringVar(&admin, "admin", defaults.Admin.Listen, "the `address` of the dashboard; the default moves when it is busy")
	return cmd
}
