//go:build unix

package writes

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mainstay/mainstay/guard/store/storetest"
)

// notes is what the released gateway's clients and services remember. It is the first line of a dump.
type notes struct {
	// Killed is when that gateway was killed, in Unix milliseconds.
	Killed int64 `json:"killed"`
	// Saved holds tokens, ids and callback paths by name.
	Saved map[string]string `json:"saved"`
}

func must[T any](t *testing.T) func(T, error) T {
	return func(v T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// dumpNoise matches comments, psql's own commands and blank lines.
var dumpNoise = regexp.MustCompile(`(?m)^(--.*|\\.*|)\n`)

// dump writes a store as SQL, with the database's own tool.
func dump(t *testing.T, store, file string, n notes) {
	tool := exec.Command("pg_dump", "--inserts", "--no-owner", "--no-privileges", store)
	if path, ok := strings.CutPrefix(store, "sqlite:"); ok {
		tool = exec.Command("sqlite3", path, ".dump")
	}
	statements := dumpNoise.ReplaceAll(must[[]byte](t)(tool.Output()), nil)
	if err := os.WriteFile(file, fmt.Appendf(nil, "-- %s\n%s", must[[]byte](t)(json.Marshal(n)), statements), 0o600); err != nil {
		t.Fatal(err)
	}
}

// restore fills an empty store from a dump, and moves its times on as if its gateway had been killed just now.
func restore(t *testing.T, store, file string) (n notes) {
	first, statements, _ := strings.Cut(string(must[[]byte](t)(os.ReadFile(file))), "\n")
	if err := json.Unmarshal([]byte(strings.TrimPrefix(first, "-- ")), &n); err != nil {
		t.Fatal(err)
	}
	if strings.HasPrefix(store, "sqlite:") {
		statements = "PRAGMA journal_mode = WAL;" + statements
	}
	// River's times are all due, whatever this machine's clock says.
	shift := `UPDATE river_job SET scheduled_at = '2001-01-01 00:00:00';
		UPDATE river_job SET attempted_at = '2001-01-01 00:00:00' WHERE attempted_at IS NOT NULL;
		UPDATE river_leader SET elected_at = '2001-01-01 00:00:00', expires_at = '2001-01-01 00:00:15';`
	for table, columns := range map[string][]string{
		"operations": {"created_at", "updated_at", "due_at", "poll_by"},
		"webhooks":   {"expires_at"}, "locks": {"expires_at"}, "tokens": {"expires_at"}, "switches": {"expires_at"},
	} {
		for _, column := range columns {
			shift += fmt.Sprintf("UPDATE mainstay_%s SET %[2]s = %[2]s + %d WHERE %[2]s > 0;", table, column, time.Now().UnixMilli()-n.Killed)
		}
	}
	for _, script := range []string{statements, shift} { // on connections of their own, as a dump changes its session
		db := storetest.Connect(t, store)
		if _, err := db.Exec(script); err != nil {
			t.Fatal(err)
		}
		_ = db.Close()
	}
	return n
}
