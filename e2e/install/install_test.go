//go:build !race

// Package install_test does what a newcomer does, outside the checkout and with cgo off.
package install_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/e2e/internal/tool"
	"github.com/mainstay/mainstay/internal/golden"
	"github.com/mainstay/mainstay/server/graphiql"
)

const (
	owner  = "github.com/mainstay"
	module = owner + "/mainstay"
	tag    = "v0.0.1"
	page   = `{product(id: 1) {name reviews {stars}}}`
)

func TestInstall(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the gateway several times")
	}
	// With -trimpath and the flags that built this test, builds in different folders share their compiled packages.
	t.Setenv("CGO_ENABLED", "0")
	t.Setenv("GOFLAGS", os.Getenv("GOFLAGS")+" -trimpath -modcacherw")
	t.Setenv("GOWORK", "off")
	t.Setenv("REVIEWS_URL", failing(t))
	repository := snapshot(t)

	t.Run("from a release archive", func(t *testing.T) { fromReleaseArchive(t, repository) })
	t.Run("by the Dockerfile's commands", func(t *testing.T) { byDockerfile(t, repository) })
	t.Run("from source", func(t *testing.T) { fromSource(t, repository) })
	t.Run("from a git URL", func(t *testing.T) { fromGitURL(t, repository) })
}

func fromReleaseArchive(t *testing.T, repository string) {
	// The step "cross" of scripts/test compiles for the other systems.
	target, settings := runtime.GOOS+"_"+runtime.GOARCH, filepath.Join(t.TempDir(), "goreleaser.yaml")
	golden.Write(t, settings, read(t, filepath.Join(repository, ".goreleaser.yaml")))
	edit(t, settings, `targets: \[.*(`+target+`).*\]`, "targets: [$1]")
	tool.Run(t, repository, tool.Path(t, "goreleaser"), "release", "--skip=publish", "--config", settings)

	unpacked := t.TempDir()
	tool.Run(t, unpacked, "tar", "-xzf", filepath.Join(repository, "dist", "mainstay_"+tag[1:]+"_"+target+".tar.gz"))
	mainstay := filepath.Join(unpacked, "mainstay")
	golden.Equal(t, "the version", tool.Run(t, unpacked, mainstay, "--version"), "mainstay version "+tag+"\n")

	dir := plainProject(t, mainstay)
	origin := serve(t, dir, "env", "PATH=", mainstay, "serve", "--mock")
	if r := ask(t, origin, page); r.Degraded()+r.Errors() != "" || r.JSON.Get("data").Get("product").Get("reviews").Len() != 3 {
		t.Errorf("got %s", r.Body)
	}
	wantGraphiQL(t, origin)
}

// byDockerfile needs no container engine: it runs the go commands of the build stage in a copy of the source.
func byDockerfile(t *testing.T, repository string) {
	source := export(t, repository)
	for name, arg := range map[string]string{"TARGETOS": runtime.GOOS, "TARGETARCH": runtime.GOARCH, "VERSION": "v1.2.3"} {
		t.Setenv(name, arg)
	}
	for _, line := range regexp.MustCompile(`(?m)^RUN (.*\bgo .*)`).FindAllStringSubmatch(read(t, filepath.Join(source, "Dockerfile")), -1) {
		tool.Run(t, source, "sh", "-c", line[1])
	}
	mainstay, dir := filepath.Join(source, "mainstay"), t.TempDir()
	golden.Equal(t, "the version", tool.Run(t, dir, mainstay, "--version"), "mainstay version v1.2.3\n")
	tool.Run(t, dir, mainstay, "init")
	wantGraphiQL(t, serve(t, dir, "env", "-i", mainstay, "serve", "--mock"))
}

func fromSource(t *testing.T, repository string) {
	source, dir := export(t, repository), t.TempDir()
	mainstay := install(t, source, ".")
	if out, err := tool.Command(t, dir, mainstay, "init", "--go", "shop").CombinedOutput(); err == nil || !strings.Contains(string(out), "--checkout") {
		t.Errorf("a binary with no version should ask for --checkout: %v\n%s", err, out)
	}
	tool.Run(t, dir, mainstay, "init", "--go", "--checkout", source, "shop")

	// A colleague has the project at another path, and no checkout.
	colleague := filepath.Join(t.TempDir(), "elsewhere")
	if err := errors.Join(os.Rename(filepath.Join(dir, "shop"), colleague), os.RemoveAll(source)); err != nil {
		t.Fatal(err)
	}
	addGoField(t, mainstay, colleague, "graph/schema.graphqls")
}

// fromGitURL has Go fetch the module from the repository, into a module cache of the test's own. Dependencies come from the usual cache.
func fromGitURL(t *testing.T, repository string) {
	usual := strings.Fields(tool.Run(t, ".", "go", "env", "GOMODCACHE", "GOPROXY"))
	for name, setting := range map[string]string{
		"GOMODCACHE": t.TempDir(), "GOPROXY": "file://" + filepath.ToSlash(usual[0]) + "/cache/download," + usual[1], "GOPRIVATE": owner,
		"GIT_ALLOW_PROTOCOL": "file", "GIT_CONFIG_COUNT": "1",
		"GIT_CONFIG_KEY_0": "url.file://" + filepath.ToSlash(repository) + ".insteadOf", "GIT_CONFIG_VALUE_0": "https://" + module,
	} {
		t.Setenv(name, setting)
	}
	mainstay := install(t, t.TempDir(), module+"@"+tag)
	// This time the project has begun without Go.
	dir := plainProject(t, mainstay)
	tool.Run(t, dir, mainstay, "init", "--go", "--module", "example.com/shop")
	addGoField(t, mainstay, dir, "schema.graphqls")
}

// plainProject starts a project, tests it and serves it, with no Go to be found.
func plainProject(t *testing.T, mainstay string) string {
	t.Helper()
	dir := t.TempDir()
	tool.Run(t, dir, "env", "PATH=", mainstay, "init")
	if out := tool.Run(t, dir, "env", "PATH=", mainstay, "test"); !strings.Contains(out, "1 passed") {
		t.Errorf("the test printed %s", out)
	}
	r := ask(t, serve(t, dir, "env", "PATH=", mainstay, "serve"), page)
	if r.Data() != `{"product":{"name":"Storm lantern","reviews":[]}}` || r.Degraded() != "product.reviews UPSTREAM_ERROR FALLBACK" {
		t.Errorf("got %s", r.Body)
	}
	return dir
}

// wantGraphiQL checks that the page's files are built in.
func wantGraphiQL(t *testing.T, origin string) {
	t.Helper()
	for _, file := range graphiql.Files() {
		response, err := http.Head(origin + graphiql.FilesPath + file.Name())
		if err != nil || response.StatusCode != http.StatusOK {
			t.Errorf("%s is not served: %v %v", file.Name(), response, err)
		}
	}
}

func addGoField(t *testing.T, mainstay, dir, schema string) {
	t.Helper()
	program := filepath.Join(dir, "gateway")
	tool.Run(t, dir, "go", "build", "-ldflags=-s", "-o", program)
	edit(t, filepath.Join(dir, schema), `\z`, `
		extend type Product {
			shout: String! @goField(forceResolver: true)
			advice: String @goField(forceResolver: true) @timeout(after: "100ms") @fallback(value: "Ask later.")
		}`)
	out, err := tool.Command(t, dir, program).CombinedOutput()
	if err == nil || !strings.Contains(string(out), "Product.advice") || !strings.Contains(string(out), "mainstay generate") {
		t.Errorf("the old program should refuse the new schema: %v\n%s", err, out)
	}

	tool.Run(t, dir, mainstay, "generate")
	stubs := filepath.Join(dir, "graph/schema.resolvers.go")
	edit(t, stubs, `panic\(.*Shout.*`, `return fmt.Sprint(obj.Name, "!"), nil`)
	edit(t, stubs, `panic\(.*Advice.*`, `select {}`)
	tool.Run(t, dir, mainstay, "generate") // which must keep those
	tool.Run(t, dir, mainstay, "check")
	if out := tool.Run(t, dir, "go", "test", "-vet=off", "-v"); !strings.Contains(out, "PASS: TestCases/page") {
		t.Errorf("go test printed %s", out)
	}
	tool.Run(t, dir, "go", "build", "-ldflags=-s", "-o", program)
	r := ask(t, serve(t, dir, program), `{product(id: 1) {shout advice}}`)
	if r.Data() != `{"product":{"shout":"Storm lantern!","advice":"Ask later."}}` || r.Degraded() != "product.advice TIMEOUT FALLBACK" {
		t.Errorf("got %s", r.Body)
	}
}
