package cli

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"
)

const (
	modulePath = "github.com/mainstay/mainstay"
	// generator runs inside the project's module, so the code fits the version of Mainstay that the project builds with.
	generator = modulePath + "/resolvers/typed/generate"
)

func newGenerate() *cobra.Command {
	return &cobra.Command{
		Use:   "generate",
		Short: "Generate models and typed Go resolvers",
		Long: `Generate writes Go models, resolver stubs and their bindings from the schema, as
the gqlgen.yml here or above says. The resolvers' bodies are kept. It needs Go.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return goTool{cmd, "."}.generate() },
	}
}

// goTool runs the go command in a folder.
type goTool struct {
	cmd *cobra.Command
	dir string
}

func (g goTool) command(args ...string) *exec.Cmd {
	c := exec.CommandContext(g.cmd.Context(), "go", args...)
	c.Dir = g.dir
	return c
}

// run shows the command's output as it comes.
func (g goTool) run(args ...string) error {
	c := g.command(args...)
	c.Stdout, c.Stderr = g.cmd.OutOrStdout(), g.cmd.ErrOrStderr()
	return goError(args, c.Run())
}

// output returns the command's output. Its complaints are in the error.
func (g goTool) output(args ...string) (string, error) {
	out, err := g.command(args...).Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New(strings.TrimSpace(string(failed.Stderr)))
	}
	return strings.TrimSpace(string(out)), goError(args, err)
}

func goError(args []string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("typed resolvers need Go (https://go.dev/dl): %w", err)
	}
	return fmt.Errorf("go %s: %w", args[0], err)
}

func (g goTool) generate() error {
	if _, err := g.output("list", "-deps", generator); err != nil {
		return fmt.Errorf("%w\nThis folder needs a Go module that has Mainstay's generator as a tool: `mainstay init --go` sets that up", err)
	}
	if g.run("run", generator) != nil {
		return errors.New("generating failed")
	}
	return nil
}
