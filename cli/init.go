package cli

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

//go:embed starter
var starter embed.FS

func newInit() *cobra.Command {
	var golang goProject
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Start a project",
		Long: `Init writes a small project that runs as it stands, in DIR or here.
It never overwrites a file.

With --go the project is a Go program with typed resolvers. In a folder that has
a mainstay.yaml or a gqlgen.yml already, it adds what is missing.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, next := ".", ""
			if len(args) > 0 {
				dir, next = args[0], "  cd "+args[0]+"\n"
			}
			if golang.wanted || golang.checkout != "" || golang.module != "" {
				return golang.start(cmd, dir, next)
			}
			files, err := fs.Sub(starter, "starter")
			if err != nil {
				return err
			}
			written, err := writeNew(dir, files)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. Next:\n\n%s  mainstay serve --dev\n", strings.Join(written, ", "), next)
			return nil
		},
	}
	golang.addFlags(cmd)
	return cmd
}

// writeNew copies files into dir and returns their names. If any of them is there already, it writes none.
func writeNew(dir string, files fs.FS) ([]string, error) {
	var names, taken []string
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		names = append(names, name)
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			taken = append(taken, filepath.Join(dir, name))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if taken != nil {
		return nil, fmt.Errorf("nothing was written, so as not to overwrite %s", strings.Join(taken, ", "))
	}
	return names, os.CopyFS(dir, files)
}
