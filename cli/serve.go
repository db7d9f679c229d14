package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mainstay/mainstay/cli/mock"
	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/gateway/gcpace"
)

// allServices is the value of a --mock that has none. No service can have this name.
const allServices = "*"

func newServe(opts ...gateway.Option) *cobra.Command {
	var file string
	var dev bool
	var mocked []string
	cmd := &cobra.Command{
		Use:   "serve [--mock [SERVICE...]]",
		Short: "Run the gateway",
		Long: `Serve runs the gateway. SIGHUP reloads the project. SIGTERM or Ctrl-C lets the
running requests finish, and a second one stops at once.

With --mock, the fields of the named services, or else of all, get made-up data.`,
		Example: `  mainstay serve --dev
  mainstay serve --mock reviews search`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(mocked) > 0 {
				names := strings.Split(strings.Join(append(mocked, args...), ","), ",")
				names = slices.DeleteFunc(names, func(name string) bool { return name == "" || name == allServices })
				opts, dev = append(opts, mock.Services(names...)), true
			} else if err := cobra.NoArgs(cmd, args); err != nil {
				return err
			}
			if dev {
				opts = append(opts, gateway.Dev())
			}
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			gw, err := gateway.New(file, opts...)
			if err != nil {
				return err
			}
			if len(mocked) > 0 {
				cmd.PrintErrln("Serving made-up data, because of --mock.")
			}
			go gcpace.Run(ctx)
			return errors.Join(gw.Serve(ctx), gw.Close())
		},
	}
	configFlag(cmd, &file)
	cmd.Flags().BoolVar(&dev, "dev", false, "reload on save, and allow failure drills; not for production")
	cmd.Flags().StringArrayVar(&mocked, "mock", nil, "make up the data of the `services` named after it, or of all; implies --dev")
	cmd.Flags().Lookup("mock").NoOptDefVal = allServices
	return cmd
}

// untilSignal returns a context that the first SIGINT or SIGTERM ends. The next one ends the process.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
