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
	cmd.Flags().StringVar(&p.checkout, "checkout", "", "build against the copy of Mainstay's source in this `folder`")
	cmd.Flags().StringVar(&p.module, "module", "", "the new Go module's `path` (default: the folder's name)")
}

func (p *goProject) start(cmd *cobra.Command, dir, cd string) error {
	requirement, err := p.requirement()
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
	for _, step := range [][]string{append([]string{"mod", "edit", "-tool=" + generator}, requirement...), {"mod", "tidy"}} {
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

// requirement returns the flags of `go mod edit` that make a module depend on Mainstay.
func (p *goProject) requirement() ([]string, error) {
	if p.checkout == "" {
		if v := version(); semver.IsValid(v) && semver.Build(v) == "" {
			return []string{"-require=" + modulePath + "@" + v, "-dropreplace=" + modulePath}, nil
		}
		return nil, errors.New("this binary was built from no version that Go could fetch: add --checkout and the folder of Mainstay's source")
	}
	checkout, err := filepath.Abs(p.checkout)
	if err != nil {
		return nil, err
	}
	if goMod, _ := os.ReadFile(filepath.Join(checkout, "go.mod")); modfile.ModulePath(goMod) != modulePath {
		return nil, fmt.Errorf("--checkout: %s has no go.mod of %s", checkout, modulePath)
	}
	return []string{"-require=" + modulePath + "@v0.0.0", "-replace=" + modulePath + "=" + checkout}, nil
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
		data.Schema, err = schemaSetting(gqlgen, "[schema.graphql]")
	case noSettings == nil:
		data.Schema, err = schemaSetting(settings, "[schema.graphqls]")
	default:
		names = append(names, "graph/schema.graphqls", "graph/schema.resolvers.go")
		data.StarterSchema = starterFile("schema.graphqls")
		files["page.graphql"] = &fstest.MapFile{Data: []byte(starterFile("page.graphql"))}
		files[config.DefaultFile] = &fstest.MapFile{Data: []byte(strings.Replace(starterFile(config.DefaultFile), "[schema.graphqls]", data.Schema, 1))}
	}
	for _, name := range names {
		var text bytes.Buffer
		err = errors.Join(err, template.Must(template.ParseFS(goStarter, "gostarter/"+name+".tmpl")).Execute(&text, data))
		files[name] = &fstest.MapFile{Data: text.Bytes()}
	}
	return files, err
}

func starterFile(name string) string {
	text, _ := starter.ReadFile("starter/" + name) // embedded
	return string(text)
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
