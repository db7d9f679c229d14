package cli

import (
	"fmt"
	"io"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/schema"
)

// configFlag gives a command the --config flag.
func configFlag(cmd *cobra.Command, file *string) {
	cmd.Flags().StringVarP(file, "config", "c", config.DefaultFile, "the project's settings `file`")
	cobra.CheckErr(cmd.MarkFlagFilename("config", "yaml", "yml"))
}

// project is the flags of a command that reads a project without running it.
type project struct {
	file       string
	allowUnset bool
}

func (p *project) addFlags(cmd *cobra.Command) {
	configFlag(cmd, &p.file)
	cmd.Flags().BoolVar(&p.allowUnset, "allow-unset", false, "accept variables that are not set, as in a CI job without the secrets")
}

// inspect returns the problems of the settings and the schema together. The
// other results are usable only when none of those is an error.
func (p *project) inspect() (*config.Config, *schema.Schema, problem.List) {
	var opts []config.Option
	if p.allowUnset {
		opts = append(opts, config.AllowUnset())
	}
	cfg, problems := config.Load(p.file, opts...)
	if cfg == nil {
		return nil, nil, problems
	}
	s, more := schema.Inspect(cfg)
	return cfg, s, append(problems, more...)
}

func printProblems(w io.Writer, problems problem.List) {
	warnings := len(problems.Warnings())
	fmt.Fprintf(w, "%v\n\n%s, %s\n", problems,
		english.Plural(len(problems)-warnings, "error", ""), english.Plural(warnings, "warning", ""))
}
