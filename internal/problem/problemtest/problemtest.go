// Package problemtest checks the problems of broken projects against the text that their authors should see.
package problemtest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/mainstay/mainstay/internal/problem"
)

// Run unpacks each txtar archive in testdata, runs load in its directory, and
// compares the problems with the archive's last file. With UPDATE set in the
// environment it rewrites that file instead.
func Run(t *testing.T, load func() problem.List) {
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
			t.Run(name, func(t *testing.T) { run(t, filepath.Join(dir, entry.Name()), load) })
		}
	}
}

func run(t *testing.T, file string, load func() problem.List) {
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
	got, want := load().Error(), &archive.Files[len(archive.Files)-1].Data
	if os.Getenv("UPDATE") != "" {
		*want = []byte(got)
		if err := os.WriteFile(file, txtar.Format(archive), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(strings.TrimSuffix(string(*want), "\n"), got); diff != "" {
		t.Errorf("problems (-want +got):\n%s", diff)
	}
}
