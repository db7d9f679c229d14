//go:build !race

package install_test

import (
	"bufio"
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/e2e/internal/tool"
	"github.com/mainstay/mainstay/internal/golden"
	"github.com/mainstay/mainstay/internal/value"
)

// snapshot returns a tagged git repository of the working tree.
func snapshot(t *testing.T) string {
	t.Helper()
	tree, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	repository := t.TempDir()
	for _, args := range [][]string{
		{"init"},
		{"remote", "add", "origin", "https://" + module},
		{"--work-tree", tree, "add", "--all"},
		{"-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgSign=false", "commit", "-m", "Snapshot"},
		{"-c", "tag.gpgSign=false", "tag", tag},
		{"reset", "--hard"},
	} {
		tool.Run(t, repository, "git", args...)
	}
	return repository
}

// export returns a folder of the repository's files, as a source archive has them.
func export(t *testing.T, repository string) string {
	t.Helper()
	dir := t.TempDir()
	tool.Run(t, repository, "git", "checkout-index", "--all", "--prefix="+dir+"/")
	return dir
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
	tool.Run(t, dir, "go", "install", target)
	return filepath.Join(bin, "mainstay")
}

// serve runs a gateway on free ports until the test ends, and returns its origin.
func serve(t *testing.T, dir string, program ...string) string {
	t.Helper()
	edit(t, filepath.Join(dir, "mainstay.yaml"), `(listen: 127.0.0.1):\d+`, "$1:0")
	gateway := tool.Command(t, dir, program[0], program[1:]...)
	gateway.Cancel = func() error { return gateway.Process.Signal(os.Interrupt) }
	log, err := gateway.StderrPipe()
	if err = cmp.Or(err, gateway.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = gateway.Wait() })
	var said string
	for lines := bufio.NewScanner(log); lines.Scan(); said += lines.Text() + "\n" {
		if url := regexp.MustCompile(`http://127.0.0.1:\d+/graphql`).FindString(lines.Text()); url != "" {
			return strings.TrimSuffix(url, "/graphql")
		}
	}
	t.Fatalf("the gateway did not start:\n%s", said)
	return ""
}

func ask(t *testing.T, origin, query string) gatewaytest.Response {
	t.Helper()
	response, err := http.Post(origin+"/graphql", "application/json", strings.NewReader(`{"query": "`+query+`"}`))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return gatewaytest.Response{Body: string(body), JSON: value.FromJSON(body)}
}

func read(t *testing.T, file string) string {
	t.Helper()
	return gatewaytest.Files(t, file)[file]
}

func edit(t *testing.T, file, pattern, replacement string) {
	t.Helper()
	text, match := read(t, file), regexp.MustCompile(pattern)
	if !match.MatchString(text) {
		t.Fatalf("%s has no %s:\n%s", file, pattern, text)
	}
	golden.Write(t, file, match.ReplaceAllString(text, replacement))
}
