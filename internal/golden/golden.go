// Package golden checks what is printed about small projects against the text that their authors should see.
package golden

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"
)

// Run unpacks each txtar archive in testdata, runs output in its directory, and
// compares its text with the archive's last file. With UPDATE set in the
// environment it rewrites that file instead.
func Run(t *testing.T, output func(*testing.T) string) {
	t.Helper()
	dir, err := filepath.Abs("testdata")
	if err != nil {
		t.Fatal(err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".txtar"); ok {
			t.Run(name, func(t *testing.T) { run(t, filepath.Join(dir, entry.Name()), output) })
		}
	}
}

func run(t *testing.T, file string, output func(*testing.T) string) {
	archive, err := txtar.ParseFile(file)
	if err != nil {
		t.Fatal(err)
	}
	files, err := txtar.FS(archive)
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	if err := os.CopyFS(".", files); err != nil {
		t.Fatal(err)
	}
	got, want := strings.TrimSuffix(output(t), "\n"), &archive.Files[len(archive.Files)-1].Data
	if os.Getenv("UPDATE") != "" {
		*want = []byte(got)
		Write(t, file, string(txtar.Format(archive)))
	} else if diff := cmp.Diff(strings.TrimSuffix(string(*want), "\n"), got); diff != "" {
		t.Errorf("output (-want +got):\n%s", diff)
	}
}

// Write writes a file, with its folders, and returns its path.
func Write(t testing.TB, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Equal compares a value with the text that it should print as.
func Equal(t *testing.T, what string, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("%s is %v, want %s", what, got, want)
	}
}
