package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/guard/writes"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
)

func newOperations() *cobra.Command {
	cmd := newOperationsList("operations", "List writes, and settle the unknown ones")
	cmd.Long = `Operations lists the writes in the project's store, the newest first. It reads the
store itself, so it works whether or not a gateway is running.`
	cmd.AddCommand(newOperationsList("list", "List writes, the newest first"), newOperationsSettle())
	return cmd
}

func newOperationsList(use, short string) *cobra.Command {
	var file, status string
	var filter writes.Filter
	var asJSON bool
	cmd := &cobra.Command{
		Use:   use,
		Short: short,
		Example: `  mainstay operations --status unknown
  mainstay operations --field pay --key order-1042`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if filter.Status, err = schema.ParseStatus(status); err != nil {
				return fmt.Errorf("--status: %w", err)
			}
			if filter.Field = strings.TrimPrefix(filter.Field, "Mutation."); filter.Key != "" && filter.Field == "" {
				return errors.New("--key needs --field, because each mutation has keys of its own")
			}
			return withOperations(file, func(_ *config.Config, ops *writes.Operations) error {
				list, err := ops.List(cmd.Context(), filter)
				switch {
				case err != nil:
					return err
				case asJSON:
					return json.NewEncoder(cmd.OutOrStdout()).Encode(list)
				}
				return printOperations(cmd.OutOrStdout(), list, filter.Limit)
			})
		},
	}
	configFlag(cmd, &file)
	flags := cmd.Flags()
	flags.StringVar(&status, "status", "", "only the writes with one `status`, such as unknown")
	flags.StringVar(&filter.Field, "field", "", "only the writes of one `mutation`")
	flags.StringVar(&filter.Key, "key", "", "only the write that holds this idempotency key or token")
	flags.StringVar(&filter.Subject, "subject", "", "the verified caller who chose --key")
	flags.StringVar(&filter.Issuer, "issuer", "", "that caller's issuer, if it is one of auth.otherIssuers, or \"lookup\"")
	flags.StringVar(&filter.Before, "before", "", "only writes older than this `id`")
	flags.IntVar(&filter.Limit, "limit", 50, "the most writes to list")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printOperations(w io.Writer, list []writes.Summary, limit int) error {
	if len(list) == 0 {
		_, err := fmt.Fprintln(w, "No operations.")
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tFIELD\tSTATUS\tCODE\tSENT\tCREATED\tREQUEST")
	for _, op := range list {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d\t%s\t%s\n", op.ID, op.Field, op.Status, cmp.Or(op.Code, "-"),
			op.Attempts, op.Created.UTC().Format(time.RFC3339), op.RequestID)
	}
	if len(list) == limit {
		fmt.Fprintf(table, "\nFor older ones add --before %s\n", list[len(list)-1].ID)
	}
	return table.Flush()
}

// withOperations opens a project's store for the length of use.
func withOperations(file string, use func(*config.Config, *writes.Operations) error) error {
	cfg, err := operatorSettings(file, "store")
	if err != nil {
		return err
	}
	s := store.New(cfg.Store, nil)
	return errors.Join(use(cfg, writes.New(writes.Options{Store: s})), s.Close())
}

// operatorSettings loads the settings for a command that uses only a few of them:
// an operator's shell need not hold the services' secrets.
func operatorSettings(file string, needed ...string) (*config.Config, error) {
	cfg, problems := config.Load(file, config.AllowUnset())
	if err := problems.Err(); err != nil {
		return nil, err
	}
	for _, setting := range needed {
		if !cfg.Knows(setting) {
			_, problems = config.Load(file)
			return nil, problems
		}
	}
	return cfg, nil
}
