package cli

import (
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/mainstay/mainstay/server/admin"
)

func newSwitch() *cobra.Command {
	var length time.Duration
	list := switchCommand("list", "List what is switched off", cobra.NoArgs,
		func(cmd *cobra.Command, client admin.Client, _ []string) ([]admin.Switch, error) {
			return client.Switches(cmd.Context())
		})
	off := switchCommand("off TARGET", "Stop the non-core calls of a service or a Type.field", cobra.ExactArgs(1),
		func(cmd *cobra.Command, client admin.Client, args []string) ([]admin.Switch, error) {
			if cmd.Flags().Changed("for") && length <= 0 {
				return nil, errors.New("--for must be above zero; leave it out for a switch that never expires")
			}
			return client.Off(cmd.Context(), args[0], length)
		})
	off.Flags().DurationVar(&length, "for", 0, "switch it back on after this `duration`, such as 10m")
	on := switchCommand("on TARGET", "Bring a service's or a field's data back", cobra.ExactArgs(1),
		func(cmd *cobra.Command, client admin.Client, args []string) ([]admin.Switch, error) {
			return client.On(cmd.Context(), args[0])
		})

	cmd := &cobra.Command{
		Use:   "switch",
		Short: "Turn a service's or a field's non-core data off and on",
		Long: "Turn a service's or a field's non-core data off and on, through a running gateway's admin port.\n" +
			"A switch reaches every instance that shares the store, and survives a restart.",
		Example: "  mainstay switch off reviews --for 10m\n  mainstay switch on Product.seller",
		// Without these two, "switch reviews off" would print the help and succeed.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(list, off, on)
	return cmd
}

// switchCommand returns a command that asks something of the admin port and prints what is then off.
func switchCommand(use, short string, args cobra.PositionalArgs, ask func(*cobra.Command, admin.Client, []string) ([]admin.Switch, error)) *cobra.Command {
	var port adminPort
	cmd := &cobra.Command{
		Use: use, Short: short, Args: args,
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := port.client()
			if err != nil {
				return err
			}
			switches, err := ask(cmd, client, args)
			if err != nil {
				return err
			}
			return printSwitches(cmd.OutOrStdout(), switches)
		},
	}
	port.addFlags(cmd)
	return cmd
}

func printSwitches(w io.Writer, switches []admin.Switch) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if len(switches) == 0 {
		fmt.Fprintln(table, "Nothing is switched off.")
	}
	for _, s := range switches {
		expiry := "until it is switched on"
		if !s.Until.IsZero() {
			expiry = fmt.Sprintf("for %v, until %s", time.Until(s.Until).Round(time.Second), s.Until.Local().Format(time.RFC3339))
		}
		if s.CoreCalls {
			expiry += "; its core calls go on"
		}
		fmt.Fprintf(table, "%s\toff %s\n", s.Target, expiry)
	}
	return table.Flush()
}
