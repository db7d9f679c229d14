package cli

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing/fstest"
	"text/template"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v4"
	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"

	"github.com/mainstay/mainstay/cli/cases"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/textfile"
)

//go:embed gostarter
var goStarter embed.FS

// goProject is `init --go`.
type goProject struct {
	wanted           bool
	checkout, module string
}

func (p *goProject) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&p.wanted, "go", false, "make it a Go program with typed resolvers")
	cmd.Flags().StringVar(&p.checkout, "checkout", "", "build against Mainstay's source in this `folder`, which is copied into the module unless it is there")
	cmd.Flags().StringVar(&p.module, "module", "", "the new Go module's `path` (default: the folder's name)")
}

func (p *goProject) start(cmd *cobra.Command, dir, cd string) error {
	source, err := p.source()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	tool, moving := goTool{cmd, dir}, schema.GqlgenFile(dir) != ""
	importPath, err := p.importPath(tool)
	if err != nil {
		return err
	}
	files, err := goFiles(dir, importPath)
	if err != nil {
		return err
	}
	written, err := writeNew(dir, files)
	if err != nil {
		return err
	}
	edits, err := requirement(tool, source)
	if err != nil {
		return err
	}
	for _, step := range [][]string{append([]string{"mod", "edit", "-tool=" + generator}, edits...), {"mod", "tidy"}} {
		if err := tool.run(step...); err != nil {
			return fmt.Errorf("%w\nIf Go cannot fetch %s, run this again with --checkout and a copy of its source", err, modulePath)
		}
	}
	if err := tool.generate(); err != nil {
		return err
	}
	next := "  go run . -dev\n"
	if moving {
		next = "  In place of handler.New(schema), call gateway.New(\"mainstay.yaml\", gateway.WithResolvers(schema)).\n"
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. Next:\n\n%s%s", strings.Join(append(written, "the generated code"), ", "), cd, next)
	return nil
}

// source returns the checkout to build against, or "" when Go is to fetch this binary's version.
func (p *goProject) source() (checkout, error) {
	if p.checkout != "" {
		return findCheckout(p.checkout)
	}
	if v := version(); !semver.IsValid(v) || semver.Build(v) != "" {
		return "", errors.New("this binary was built from no version that Go could fetch: add --checkout and the folder of Mainstay's source")
	}
	return "", nil
}

// requirement returns the flags of `go mod edit` that make a module depend on Mainstay.
func requirement(tool goTool, source checkout) ([]string, error) {
	if source == "" {
		return []string{"-require=" + modulePath + "@" + version(), "-dropreplace=" + modulePath}, nil
	}
	path, err := source.within(tool)
	return []string{"-require=" + modulePath + "@v0.0.0", "-replace=" + modulePath + "=" + path}, err
}

// importPath returns the import path of the project's folder, which becomes a module unless it is in one.
func (p *goProject) importPath(tool goTool) (string, error) {
	dir, err := filepath.Abs(tool.dir)
	if err != nil {
		return "", err
	}
	goMod, err := tool.output("env", "GOMOD")
	if err != nil {
		return "", err
	}
	text, _ := os.ReadFile(goMod)
	if module := modfile.ModulePath(text); module != "" && module != modulePath && (p.module == "" || p.module == module) {
		beneath, err := filepath.Rel(filepath.Dir(goMod), dir)
		return path.Join(module, filepath.ToSlash(beneath)), err
	}
	module := cmp.Or(p.module, filepath.Base(dir))
	if _, err := tool.output("mod", "init", module); err != nil {
		return "", fmt.Errorf("%w\nGive the module a name with --module", err)
	}
	return module, nil
}

// goFiles returns the files that the project in dir lacks.
func goFiles(dir, importPath string) (fs.FS, error) {
	data := struct{ ImportPath, Schema, StarterSchema string }{ImportPath: importPath, Schema: "[graph/*.graphqls]"}
	names := []string{"gqlgen.yml", "server.go", "graph/resolver.go", "graph/model/model.go"}
	files := fstest.MapFS{}
	settings := filepath.Join(dir, config.DefaultFile)
	_, noSettings := os.Stat(settings)
	var err error
	switch gqlgen := schema.GqlgenFile(dir); {
	case gqlgen != "" && noSettings == nil:
		return files, nil
	case gqlgen != "":
		names = []string{config.DefaultFile}
		if data.Schema, err = schemaSetting(gqlgen, "[schema.graphql]"); err == nil {
			files, err = editorFiles()
		}
	case noSettings == nil:
		if _, err := os.Stat(filepath.Join(dir, cases.DefaultDir)); err == nil {
			names = append(names, "cases_test.go")
		}
		data.Schema, err = schemaSetting(settings, "[schema.graphqls]")
	default:
		if files, err = starterFiles(dir); err != nil {
			return nil, err
		}
		names = append(names, "graph/schema.graphqls", "graph/schema.resolvers.go", "cases_test.go")
		data.StarterSchema = string(files["schema.graphqls"].Data)
		delete(files, "schema.graphqls")
		for _, file := range files {
			file.Data = bytes.Replace(file.Data, []byte("schema: [schema.graphqls"), []byte("schema: [graph/*.graphqls"), 1)
		}
	}
	for _, name := range names {
		var text bytes.Buffer
		err = errors.Join(err, template.Must(template.ParseFS(goStarter, "gostarter/"+name+".tmpl")).Execute(&text, data))
		files[name] = &fstest.MapFile{Data: text.Bytes()}
	}
	return files, err
}

// schemaSetting returns, on one line, the `schema` that both kinds of settings file have.
func schemaSetting(file, byDefault string) (string, error) {
	var settings struct{ Schema any }
	text, err := textfile.Read(file)
	if err = cmp.Or(err, yaml.Unmarshal([]byte(text), &settings)); err != nil {
		return "", fmt.Errorf("%s: %w", file, err)
	}
	if settings.Schema == nil {
		return byDefault, nil
	}
	line, err := json.Marshal(settings.Schema)
	return string(line), err
}
