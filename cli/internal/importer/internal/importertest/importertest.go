// Package importertest has what the importers' tests share.
package importertest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/internal/golden"
)

// Write puts files in a new folder, and returns it.
func Write(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		golden.Write(t, filepath.Join(dir, name), text)
	}
	return dir
}

// File writes one file in a new folder, and returns its path.
func File(t testing.TB, name, text string) string {
	t.Helper()
	return filepath.Join(Write(t, map[string]string{name: text}), name)
}

// Read returns the files of a folder.
func Read(t testing.TB, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		files[entry.Name()] = string(text)
	}
	return files
}

// Serve runs a project, with only the given environment.
func Serve(t testing.TB, files, env map[string]string) *gatewaytest.Gateway {
	t.Helper()
	return gatewaytest.Start(t, files, gateway.WithEnv(func(name string) (string, bool) {
		value, ok := env[name]
		return value, ok
	}))
}

// Expect checks that a query gives exactly this data, and no error.
func Expect(t testing.TB, g *gatewaytest.Gateway, query, data string) {
	t.Helper()
	if response := g.Query(query); response.Data() != data || response.Errors() != "" {
		t.Errorf("%s\n  got %s\n want %s", query, response.Body, data)
	}
}

// Contains checks that a text has each of the parts, or lacks one that starts with "!". Runs of spaces and line breaks count as one space.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	flat := strings.Join(strings.Fields(text), " ")
	for _, part := range parts {
		if part, lacks := strings.CutPrefix(part, "!"); strings.Contains(flat, strings.Join(strings.Fields(part), " ")) == lacks {
			t.Errorf("has %q is %t, in:\n%s", part, lacks, text)
		}
	}
}
