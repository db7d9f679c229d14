package admin_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/guard/writes"
)

const writesSchema = `type Mutation { order: String! @http(service: "catalog", post: "/fail") @idempotent }`

func TestSettlingUnknownWrites(t *testing.T) {
	f := start(t, "", writesSchema)
	order := func(key string) string {
		response := f.Query("mutation { order }", "Idempotency-Key", "a-key-that-is-long-enough-"+key)
		return response.Data() + " " + response.Errors()
	}
	order("a")
	order("b")
	unknown := decode[[]writes.Summary](f, "GET /api/operations?status=unknown")
	if counts := decode[map[string]int](f, "GET /api/operations/counts"); len(unknown) != 2 || counts["UNKNOWN"] != 2 {
		t.Fatal(unknown, counts)
	}
	if older := decode[[]writes.Summary](f, "GET /api/operations?limit=1&before="+unknown[0].ID); len(older) != 1 || older[0].ID != unknown[1].ID {
		t.Error(older)
	}
	for _, search := range []string{"field=Mutation.order&key=a-key-that-is-long-enough-a", "id=%00&id=" + unknown[1].ID} {
		if found := decode[[]writes.Summary](f, "GET /api/operations?"+search); len(found) != 1 || found[0].ID != unknown[1].ID {
			t.Error(search, found)
		}
	}
	if metrics := f.ask("GET /metrics", "").Body.String(); !strings.Contains(metrics, `mainstay_unfinished_writes{status="UNKNOWN"} 2`) {
		t.Error(metrics)
	}

	a, b := "POST /api/operations/"+unknown[1].ID, "POST /api/operations/"+unknown[0].ID
	for _, step := range []struct {
		line, body string
		want       int
	}{
		{"GET /api/operations?status=lost", "", 400},
		{"GET /api/operations?limit=none", "", 400},
		{"POST /api/operations/nothing/done", "", 404},
		{a + "/done", `{"cut`, 400},
		{a + "/done", `{"id": 7}`, 400},
		{a + "/done", `null`, 400},
		{"POST /api/operations/nothing/done", `"by hand"`, 404},
		{a + "/done", `"by hand"`, 200},
		{a + "/failed", "", 409},
		{b + "/failed", "", 200},
	} {
		if got := f.ask(step.line, step.body); got.Code != step.want {
			t.Errorf("%s: %d %s", step.line, got.Code, got.Body)
		}
	}
	if got := order("a"); got != `{"order":"by hand"} ` {
		t.Error(got)
	}
	if counts := decode[map[string]int](f, "GET /api/operations/counts"); counts["UNKNOWN"] != 0 {
		t.Error(counts)
	}
}

func TestLookingCreatesNoStore(t *testing.T) {
	f := start(t, "", "")
	decode[[]writes.Summary](f, "GET /api/operations")
	decode[map[string]int](f, "GET /api/operations/counts")
	if _, err := os.Stat(filepath.Join(f.Dir, "mainstay.db")); err == nil {
		t.Error("the dashboard created the store")
	}
}
