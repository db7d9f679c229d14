package cli

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/spf13/cobra"

	"github.com/mainstay/mainstay/internal/config"
)

//go:embed starter
var starter embed.FS

func newInit() *cobra.Command {
	var golang goProject
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Start a project",
		Long: `Init writes a small project that runs as it stands, in DIR or here, with a case
for "mainstay test" and the files that editors read. It never overwrites a file.

With --go the project is a Go program with typed resolvers. In a folder that has
a mainstay.yaml or a gqlgen.yml already, it adds what is missing.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, next := ".", ""
			if len(args) > 0 {
				dir, next = args[0], "  cd "+quoteSpaces(args[0])+"\n"
			}
			if golang.wanted || golang.checkout != "" || golang.module != "" {
				return golang.start(cmd, dir, next)
			}
			files, err := starterFiles(dir)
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

// quoteSpaces makes a path one word, for the shells of Unix and of Windows.
func quoteSpaces(path string) string {
	if strings.Contains(path, " ") {
		return `"` + path + `"`
	}
	return path
}

// editorFiles returns what editors need in order to complete and check the settings and the directives.
func editorFiles() (fstest.MapFS, error) {
	settings, err := config.JSONSchema()
	return fstest.MapFS{".mainstay/settings.json": {Data: settings}, ".mainstay/directives.graphqls": {Data: []byte(editorDirectives())}}, err
}

// starterFiles returns a new project for dir that needs no Go.
func starterFiles(dir string) (fstest.MapFS, error) {
	files, err := editorFiles()
	if err != nil {
		return nil, err
	}
	if _, err := os.Lstat(filepath.Join(dir, ".gitignore")); err != nil {
		files[".gitignore"] = &fstest.MapFile{Data: []byte("# The default store, which holds the results of writes.\nmainstay.db*\n")}
	}
	return files, fs.WalkDir(starter, "starter", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Name() == "graphql.config.yml" && hasGraphQLConfig(dir) {
			return err
		}
		text, err := starter.ReadFile(name)
		files[strings.TrimPrefix(name, "starter/")] = &fstest.MapFile{Data: text}
		return err
	})
}

// hasGraphQLConfig reports whether dir has editor settings already, as a frontend's folder may.
func hasGraphQLConfig(dir string) bool {
	entries, _ := os.ReadDir(dir) // a new folder has none
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return strings.HasPrefix(entry.Name(), "graphql.config.") || strings.HasPrefix(entry.Name(), ".graphqlrc")
	})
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
