package importer_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/mainstay/mainstay/cli/internal/importer"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/importertest"
	"github.com/mainstay/mainstay/cli/internal/importer/openapi"
	"github.com/mainstay/mainstay/internal/golden"
)

const shop = `
openapi: 3.0.3
info: {title: Shop}
paths:
  /products:
    get:
      operationId: products
      responses: {200: {content: {application/json: {schema: {$ref: "#/components/schemas/Product"}}}}}
  /audit: {get: {operationId: audit, responses: {204: {}}}}
  /reset: {post: {operationId: reset, responses: {204: {}}}}
components:
  schemas:
    Product:
      properties:
        name: {type: string}
        cost: {type: number}
        extra: {}
        maker: {properties: {country: {type: string}}}
`

const overlay = `extend type Query { audit: Boolean! @inaccessible }
extend type Product {
  name: String!
  cost: Float @inaccessible
  raw: JSON @value(jq: ".")
}
extend type ProductMaker { country: String! }
`

func importShop(t *testing.T, description string, opts importer.Options) (*importer.Result, error) {
	return openapi.Import(t.Context(), openapi.Options{File: importertest.File(t, "shop.yaml", description), Options: opts})
}

// newShop returns a project with the shop imported, without its reset, and overlaid.
func newShop(t *testing.T) (dir string) {
	dir = t.TempDir()
	if _, err := importShop(t, shop, importer.Options{Dir: dir, Choices: importer.Choices{Exclude: []string{"reset"}}}); err != nil {
		t.Fatal(err)
	}
	golden.Write(t, filepath.Join(dir, "overlay.graphqls"), overlay)
	return dir
}

func update(t *testing.T, dir string, edits ...string) *importer.Changes {
	t.Helper()
	result, err := importShop(t, strings.NewReplacer(edits...).Replace(shop), importer.Options{Dir: dir, Update: true})
	if err != nil {
		t.Fatal(err)
	}
	return result.Changes
}

func TestUpdateRewritesOnlyTheGeneratedFile(t *testing.T) {
	dir := newShop(t)
	before := importertest.Read(t, dir)
	if changes := update(t, dir); !gocmp.Equal(changes, &importer.Changes{}) || !maps.Equal(before, importertest.Read(t, dir)) {
		t.Errorf("the same description changed something: %+v", changes)
	}

	changes := update(t, dir, "extra: {}", "unit_price: {type: number}", "  /reset:", "  /sale: {get: {responses: {204: {}}}}\n  /reset:")
	if diff := gocmp.Diff(&importer.Changes{Added: []string{"Query.sale"}}, changes); diff != "" {
		t.Error(diff)
	}
	after := importertest.Read(t, dir)
	// It keeps --exclude and the scalar that the overlay uses. The settings lack `keys`, so the new field cannot rely on it.
	importertest.Contains(t, after["shop.graphqls"], "!reset:", "scalar JSON", `unitPrice: Float @value(jq: ".unit_price")`)
	if after["shop.graphqls"] = before["shop.graphqls"]; !maps.Equal(before, after) {
		t.Errorf("another file changed: %q", after)
	}
}

func TestUpdateTakesFlagsAgain(t *testing.T) {
	result, err := importShop(t, shop, importer.Options{Dir: newShop(t), Update: true, Choices: importer.Choices{Exclude: []string{""}}})
	if err != nil || !slices.Equal(result.Changes.Added, []string{"Mutation.reset"}) {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestUpdateReportsEachOverlayThatNoLongerFits(t *testing.T) {
	for name, tc := range map[string]struct{ old, now, want string }{
		"a renamed operation": {"operationId: audit", "operationId: audits", "overlay.graphqls:1:21: the service no longer has Query.audit Did you mean"},
		"a removed field":     {"cost: {type: number}", "", "overlay.graphqls:4:3: the service no longer has Product.cost"},
		"a removed type":      {"maker: {properties: {country: {type: string}}}", "", "overlay.graphqls:7:13: the service no longer has the type ProductMaker"},
		"another type":        {"name: {type: string}", "name: {type: boolean}", "overlay.graphqls:3:3: Product.name is Boolean"},
		"another path":        {"/audit:", "/logs:", "Query.audit now calls get /logs, and not get /audit"},
		"a field of its own":  {"extra: {}", "raw: {}", "the service now has a Product.raw of its own"},
	} {
		t.Run(name, func(t *testing.T) {
			problems := update(t, newShop(t), tc.old, tc.now).Problems
			if importertest.Contains(t, problems.Error(), tc.want); len(problems) != 1 {
				t.Errorf("got %d problems, want 1:\n%v", len(problems), problems)
			}
		})
	}
}

func TestUpdateNeverLosesEdits(t *testing.T) {
	for want, edit := range map[string]func(string) string{
		"has been edited":         func(text string) string { return strings.Replace(text, "cost: Float", "cost: Float!", 1) },
		"is not a generated file": func(text string) string { return "# Imported from shop.yaml, and yours to edit.\n" + text },
	} {
		dir := newShop(t)
		file := filepath.Join(dir, "shop.graphqls")
		generated := importertest.Read(t, dir)["shop.graphqls"]
		golden.Write(t, file, edit(generated))
		before := importertest.Read(t, dir)
		if _, err := importShop(t, shop, importer.Options{Dir: dir, Update: true}); err == nil || !strings.Contains(err.Error(), want) || !maps.Equal(before, importertest.Read(t, dir)) {
			t.Errorf("got %v, want no change and %q", err, want)
		}

		// The message says to delete it.
		if err := os.Remove(file); err != nil {
			t.Fatal(err)
		}
		_, err := importShop(t, shop, importer.Options{Dir: dir, Update: true, Choices: importer.Choices{Exclude: []string{"reset"}}})
		if err != nil || importertest.Read(t, dir)["shop.graphqls"] != generated {
			t.Errorf("it was not written as before: %v", err)
		}
		golden.Write(t, file, "\uFEFF"+strings.ReplaceAll(generated, "\n", "\r\n"))
		update(t, dir)
	}
}

func TestOverlaysComeAfterGeneratedFilesInAnyOrder(t *testing.T) {
	// The service only extends Query, since the project defines it.
	dir := importertest.Write(t, map[string]string{
		"mainstay.yaml": "schema: ['*.graphqls']\n", "base.graphqls": `type Query { ok: Boolean! @value(jq: "true") }`,
	})
	if _, err := importShop(t, shop, importer.Options{Dir: dir}); err != nil {
		t.Fatal(err)
	}
	files := importertest.Read(t, dir)
	files["a.graphqls"] = `extend type Query { audit: Boolean! @value(jq: "false") }`
	importertest.Expect(t, importertest.Serve(t, files, nil), "{ audit }", `{"audit":false}`)
}

// testdata/released is what the first release wrote, with a scalar Int64 that takes any value.
func TestAProjectOfTheFirstReleaseStillWorks(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"total_elements": %q}`, r.URL.Query().Get("since"))
	}))
	defer service.Close()
	dir := importertest.Write(t, importertest.Read(t, "testdata/released"))
	if _, err := importShop(t, shop, importer.Options{Dir: dir}); err != nil {
		t.Fatal(err)
	}
	g := importertest.Serve(t, importertest.Read(t, dir), map[string]string{"LEDGER_URL": service.URL})
	importertest.Expect(t, g, `{ entries(since: "12") { totalElements } }`, `{"entries":{"totalElements":"12"}}`)
}
