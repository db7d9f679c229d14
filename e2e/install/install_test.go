//go:build !race

// Package install_test does what a newcomer does, outside the checkout and with cgo off.
package install_test

import (
	"bufio"
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/internal/value"
)

const (
	owner  = "github.com/mainstay"
	module = owner + "/mainstay"
)

func TestInstall(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the gateway several times")
	}
	repository := snapshot(t)
	isolate(t, repository)

	t.Run("from an archive", func(t *testing.T) {
		dir := t.TempDir()
		run(t, repository, "git", "archive", "--prefix=source/", "-o", filepath.Join(dir, "mainstay.tar.gz"), "HEAD")
		run(t, dir, "tar", "-xzf", "mainstay.tar.gz")
		source := filepath.Join(dir, "source")
		mainstay := install(t, source, ".")

		if out, err := command(t, dir, mainstay, "init", "--go", "shop").CombinedOutput(); err == nil || !strings.Contains(string(out), "--checkout") {
			t.Errorf("a binary with no version should ask for --checkout: %v\n%s", err, out)
		}
		plainProject(t, mainstay)
		run(t, dir, mainstay, "init", "--go", "--checkout", source, "shop")
		addGoField(t, mainstay, filepath.Join(dir, "shop"), "graph/schema.graphqls")
	})

	t.Run("from a git URL", func(t *testing.T) {
		mainstay := install(t, t.TempDir(), module+"@v0.0.1")
		// This time the project has begun without Go.
		dir := plainProject(t, mainstay)
		run(t, dir, mainstay, "init", "--go", "--module", "example.com/shop")
		addGoField(t, mainstay, dir, "schema.graphqls")
	})
}

// snapshot returns a git repository of the working tree, tagged v0.0.1.
func snapshot(t *testing.T) string {
	t.Helper()
	tree, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	repository := t.TempDir()
	run(t, repository, "git", "init")
	run(t, repository, "git", "--work-tree", tree, "add", "--all")
	run(t, repository, "git", "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgSign=false", "commit", "-m", "Snapshot")
	run(t, repository, "git", "-c", "tag.gpgSign=false", "tag", "v0.0.1")
	return repository
}

// isolate makes Go fetch the module from the repository, into a module cache of the test's own.
// Dependencies come from the usual cache, and -trimpath lets runs share their compiled packages.
func isolate(t *testing.T, repository string) {
	t.Helper()
	usual := strings.Fields(run(t, ".", "go", "env", "GOMODCACHE", "GOPROXY"))
	for name, setting := range map[string]string{
		"CGO_ENABLED": "0", "GOWORK": "off", "GOFLAGS": "-trimpath -modcacherw",
		"GOMODCACHE": t.TempDir(), "GOPROXY": "file://" + filepath.ToSlash(usual[0]) + "/cache/download," + usual[1], "GOPRIVATE": owner,
		"GIT_ALLOW_PROTOCOL": "file", "GIT_CONFIG_COUNT": "1",
		"GIT_CONFIG_KEY_0": "url.file://" + filepath.ToSlash(repository) + ".insteadOf", "GIT_CONFIG_VALUE_0": "https://" + module,
		"REVIEWS_URL": failing(t),
	} {
		t.Setenv(name, setting)
	}
}

// failing returns the URL of a service that is down.
func failing(t *testing.T) string {
	t.Helper()
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	t.Cleanup(service.Close)
	return service.URL
}

func install(t *testing.T, dir, target string) string {
	t.Helper()
	bin := t.TempDir()
	t.Setenv("GOBIN", bin)
	run(t, dir, "go", "install", target)
	return filepath.Join(bin, "mainstay")
}

// plainProject starts a project and serves it, with no Go to be found.
func plainProject(t *testing.T, mainstay string) string {
	t.Helper()
	dir := t.TempDir()
	run(t, dir, "env", "PATH=", mainstay, "init")
	r := ask(t, dir, `{product(id: 1) {name reviews {stars}}}`, "env", "PATH=", mainstay, "serve")
	if r.Data() != `{"product":{"name":"Storm lantern","reviews":[]}}` || r.Degraded() != "product.reviews UPSTREAM_ERROR FALLBACK" {
		t.Errorf("got %s", r.Body)
	}
	return dir
}

func addGoField(t *testing.T, mainstay, dir, schema string) {
	t.Helper()
	program := filepath.Join(dir, "gateway")
	run(t, dir, "go", "build", "-o", program)
	edit(t, filepath.Join(dir, schema), `\z`, `
		extend type Product {
			shout: String! @goField(forceResolver: true)
			advice: String @goField(forceResolver: true) @timeout(after: "100ms") @fallback(value: "Ask later.")
		}`)
	out, err := command(t, dir, program).CombinedOutput()
	if err == nil || !strings.Contains(string(out), "Product.advice") || !strings.Contains(string(out), "mainstay generate") {
		t.Errorf("the old program should refuse the new schema: %v\n%s", err, out)
	}

	run(t, dir, mainstay, "generate")
	stubs := filepath.Join(dir, "graph/schema.resolvers.go")
	edit(t, stubs, `panic\(.*Shout.*`, `return fmt.Sprint(obj.Name, "!"), nil`)
	edit(t, stubs, `panic\(.*Advice.*`, `select {}`)
	run(t, dir, mainstay, "generate") // which must keep those
	run(t, dir, mainstay, "check")
	run(t, dir, "go", "build", "-o", program)
	r := ask(t, dir, `{product(id: 1) {shout advice}}`, program)
	if r.Data() != `{"product":{"shout":"Storm lantern!","advice":"Ask later."}}` || r.Degraded() != "product.advice TIMEOUT FALLBACK" {
		t.Errorf("got %s", r.Body)
	}
}

// ask starts a gateway on free ports, posts it one query, and stops it.
func ask(t *testing.T, dir, query string, program ...string) gatewaytest.Response {
	t.Helper()
	edit(t, filepath.Join(dir, "mainstay.yaml"), `(listen: 127.0.0.1):\d+`, "$1:0")
	gateway := command(t, dir, program[0], program[1:]...)
	log, err := gateway.StderrPipe()
	if err = cmp.Or(err, gateway.Start()); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = gateway.Process.Kill()
		_ = gateway.Wait()
	}()
	var url, said string
	for lines := bufio.NewScanner(log); url == "" && lines.Scan(); said += lines.Text() + "\n" {
		url = regexp.MustCompile(`http://127.0.0.1:\d+/graphql`).FindString(lines.Text())
	}
	if url == "" {
		t.Fatalf("the gateway did not start:\n%s", said)
	}
	response, err := http.Post(url, "application/json", strings.NewReader(`{"query": "`+query+`"}`))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return gatewaytest.Response{Body: string(body), JSON: value.FromJSON(body)}
}

func edit(t *testing.T, file, pattern, replacement string) {
	t.Helper()
	text, err := os.ReadFile(file)
	match := regexp.MustCompile(pattern)
	if err != nil || !match.Match(text) {
		t.Fatalf("%s has no %s: %v\n%s", file, pattern, err, text)
	}
	if err := os.WriteFile(file, match.ReplaceAll(text, []byte(replacement)), 0o600); err != nil {
		t.Fatal(err)
	}
}

func command(t *testing.T, dir, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir = dir
	return cmd
}

func run(t *testing.T, dir, name string, args ...string) string {
	t.Helper()
	out, err := command(t, dir, name, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", name, strings.Join(args, " "), err, out)
	}
	return string(out)
}
