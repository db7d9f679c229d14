package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/gateway/gcpace"
)

func newServe(opts ...gateway.Option) *cobra.Command {
	var file string
	var dev bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the gateway",
		Long: `Serve runs the gateway. SIGHUP reloads the project. SIGTERM or Ctrl-C lets the
running requests finish, and a second one stops at once.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if dev {
				opts = append(opts, gateway.Dev())
			}
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			gw, err := gateway.New(file, opts...)
			if err != nil {
				return err
			}
			go gcpace.Run(ctx)
			return errors.Join(gw.Serve(ctx), gw.Close())
		},
	}
	configFlag(cmd, &file)
	cmd.Flags().BoolVar(&dev, "dev", false, "reload on save, and allow failure drills; not for production")
	return cmd
}

// untilSignal returns a context that the first SIGINT or SIGTERM ends. The next one ends the process.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
