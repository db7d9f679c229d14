package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing/fstest"

	"golang.org/x/mod/modfile"
)

// sourceCopy is where a Go module keeps its own copy of Mainstay's source.
const sourceCopy = "third_party/mainstay"

// checkout is the absolute path of a folder that holds Mainstay's source.
type checkout string

func findCheckout(dir string) (checkout, error) {
	if goMod, _ := os.ReadFile(filepath.Join(dir, "go.mod")); modfile.ModulePath(goMod) != modulePath {
		return "", fmt.Errorf("--checkout: %s has no go.mod of %s", dir, modulePath)
	}
	dir, err := realPath(dir)
	return checkout(dir), err
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// within returns the source's path from the root of the tool's module, as a replace directive takes it.
// Source that lies outside the module is first copied in, since no other machine would find it.
func (c checkout) within(tool goTool) (string, error) {
	goMod, err := tool.output("env", "GOMOD")
	if err != nil {
		return "", err
	}
	root, err := realPath(filepath.Dir(goMod))
	if err != nil {
		return "", err
	}
	if beneath, err := filepath.Rel(root, string(c)); err == nil && filepath.IsLocal(beneath) {
		return "./" + filepath.ToSlash(beneath), nil
	}
	target := filepath.Join(root, sourceCopy)
	if _, err := os.Lstat(target); err == nil {
		return "", fmt.Errorf("%s is there already: delete it to take a new copy, or name it in --checkout to keep it", target)
	}
	files, err := c.buildFiles(goTool{tool.cmd, string(c)})
	if err != nil {
		return "", err
	}
	fmt.Fprintf(tool.cmd.OutOrStdout(), "Copying Mainstay's source to %s. Commit it with the project.\n", sourceCopy)
	return "./" + sourceCopy, os.CopyFS(target, files)
}

// buildFiles returns the files that the module's packages are built from, on any system.
func (c checkout) buildFiles(tool goTool) (fs.FS, error) {
	const each = `{{$.Dir}}/{{.}}{{"\n"}}{{end}}`
	list, err := tool.output("list", "-e", "-find", "-f", "{{range .GoFiles}}"+each+"{{range .IgnoredGoFiles}}"+each+"{{range .EmbedFiles}}"+each, "./...")
	if err != nil {
		return nil, err
	}
	names := []string{"go.mod", "go.sum", "LICENSE"}
	for path := range strings.Lines(list) {
		name, err := filepath.Rel(string(c), strings.TrimSpace(path))
		if err == nil && !strings.HasSuffix(name, "_test.go") && !strings.Contains(name, "node_modules") {
			names = append(names, name)
		}
	}
	files := fstest.MapFS{}
	for _, name := range names {
		text, err := os.ReadFile(filepath.Join(string(c), name))
		if err != nil {
			return nil, err
		}
		files[filepath.ToSlash(name)] = &fstest.MapFile{Data: text}
	}
	return files, nil
}
