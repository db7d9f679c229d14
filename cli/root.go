// Package cli is the mainstay command. Each subcommand has a file of its own.
package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/redis"
)

// New returns the root command.
func New() *cobra.Command {
	root := &cobra.Command{
		Use:           "mainstay",
		Short:         "A GraphQL gateway that keeps the page rendering",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nRun '%s --help' for usage", err, cmd.CommandPath())
	})
	root.AddCommand(
		newInit(),
		newImport(),
		newGenerate(),
		newServe(),
		newCheck(),
		newTest(),
		newExplain(),
		newSchema(),
		newSwitch(),
		newCache(),
		newOperations(),
		newVersion(),
	)
	return root
}

// Run runs a command line, prints its error if it has one, and returns the exit code.
func Run(ctx context.Context, root *cobra.Command, args []string) int {
	redis.SilenceLibrary()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if problems, ok := errors.AsType[problem.List](err); ok {
		printProblems(root.ErrOrStderr(), problems)
	} else {
		root.PrintErrln("mainstay:", err)
	}
	return 1
}
