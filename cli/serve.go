package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mainstay/mainstay/cli/mock"
	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/gateway/gcpace"
)

func newServe(opts ...gateway.Option) *cobra.Command {
	var file string
	var dev, mocked bool
	cmd := &cobra.Command{
		Use:   "serve [--mock [SERVICE...]]",
		Short: "Run the gateway",
		Long: `Serve runs the gateway. SIGHUP reloads the project. SIGTERM or Ctrl-C lets the
running requests finish, and a second one stops at once.

With --mock, the fields of the named services, or else of all, get made-up data.`,
		Example: `  mainstay serve --dev
  mainstay serve --mock reviews search`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if mocked {
				opts = append(opts, mock.Services(strings.FieldsFunc(strings.Join(args, ","), func(r rune) bool { return r == ',' })...))
			} else if err := cobra.NoArgs(cmd, args); err != nil {
				return err
			}
			if dev || mocked {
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
	cmd.Flags().BoolVar(&mocked, "mock", false, "make up the data of the services named after it, or of all; implies --dev")
	return cmd
}

// untilSignal returns a context that the first SIGINT or SIGTERM ends. The next one ends the process.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
