package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/mainstay/mainstay/guard/writes"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
)

func newOperationsSettle() *cobra.Command {
	var file, resultJSON string
	var force bool
	cmd := &cobra.Command{
		Use:   "settle ID done|failed",
		Short: "Record what became of an UNKNOWN write",
		Long: `Settle records what you found at the service, for good. "done" keeps the write's key,
and retries get --result, which must fit the schema. "failed" frees the key, so the
write can be sent again: be sure that it did not happen and no longer can.`,
		Example: `  mainstay operations settle ID done --result '{"id": "order-1042"}'`,
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			id, status := args[0], schema.Status(strings.ToUpper(args[1]))
			var result value.Value
			if cmd.Flags().Changed("result") {
				if result, err = value.Parse([]byte(resultJSON)); err != nil {
					return fmt.Errorf("--result is not JSON: %w", err)
				}
			}
			return withOperations(file, func(cfg *config.Config, ops *writes.Operations) error {
				if status == schema.Done && !force {
					if err := checkResult(cmd, cfg, ops, id, result); err != nil {
						return err
					}
				}
				if err := ops.Settle(cmd.Context(), id, status, result); err != nil {
					return err
				}
				_, err := fmt.Fprintln(cmd.OutOrStdout(), id, "is", status)
				return err
			})
		},
	}
	configFlag(cmd, &file)
	cmd.Flags().StringVar(&resultJSON, "result", "", "the write's result as `JSON`, as it is after the field's select")
	cmd.Flags().BoolVar(&force, "force", false, "do not check the result against the schema, or ask about a missing one")
	return cmd
}

// checkResult refuses a result that does not fit the schema, and warns of a missing one.
func checkResult(cmd *cobra.Command, cfg *config.Config, ops *writes.Operations, id string, result value.Value) error {
	if result.Exists() {
		s, problems := schema.Inspect(cfg)
		if err := problems.Err(); err != nil {
			return fmt.Errorf("cannot check --result against the schema, which --force would skip:\n%w", err)
		}
		if err := ops.CheckResult(cmd.Context(), cfg, s, id, result); err != nil {
			return err
		}
	}
	if !result.IsNull() {
		return nil
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "Warning: with no --result, no client can ever see what this write returned.")
	if terminal, ok := cmd.InOrStdin().(*os.File); !ok || !isatty.IsTerminal(terminal.Fd()) {
		return nil
	}
	fmt.Fprint(cmd.ErrOrStderr(), "Settle it anyway? [y/N] ")
	if answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n'); !strings.HasPrefix(strings.ToLower(answer), "y") {
		return errors.New("nothing was changed")
	}
	return nil
}
