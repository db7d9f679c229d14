package schema_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/golden"
	"github.com/mainstay/mainstay/internal/schema"
)

// These show that whatever a stage leaves after a mistake, the next can work with it.

func FuzzLoad(f *testing.F) {
	for _, sdl := range samples() {
		f.Add(sdl)
	}
	cfg := project(f, "")
	f.Fuzz(func(t *testing.T, sdl string) { loadAnything(t, cfg, sdl) })
}

// Swapping names keeps the syntax, so it reaches the later stages far more often than changing bytes does.
func TestSwappedNames(t *testing.T) {
	cfg, all, name := project(t, ""), samples(), regexp.MustCompile(`[A-Za-z_]\w*`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		sdl := all[random.IntN(len(all))]
		names := append(name.FindAllString(sdl, -1), "__Type", "MainstayValue", "MainstayFinish", "Subscription", "input", "interface", "null")
		loadAnything(t, cfg, name.ReplaceAllStringFunc(sdl, func(old string) string {
			if random.IntN(len(names)) < 2 {
				return names[random.IntN(len(names))]
			}
			return old
		}))
	}
}

func samples() []string {
	all := []string{large(2, "")}
	archives, _ := filepath.Glob("testdata/*.txtar")
	for _, archive := range archives {
		text, _ := os.ReadFile(archive)
		_, sdl, _ := strings.Cut(string(text), "-- schema.graphqls --\n")
		sdl, _, _ = strings.Cut(sdl, "\n-- ")
		all = append(all, sdl)
	}
	return all
}

func loadAnything(t *testing.T, cfg *config.Config, sdl string) {
	t.Helper()
	golden.Write(t, cfg.Schema[0], sdl)
	s, problems := schema.Load(cfg, nil)
	if (s == nil) != (problems.Err() != nil) {
		t.Fatalf("the schema is %v, with the problems %v", s, problems)
	}
	if s == nil {
		return
	}
	printed := &ast.Source{Input: s.SDL()}
	_, err := gqlparser.LoadSchema(printed)
	if s.AST.Types["_Service"] != nil { // a subgraph's leaves federation's declarations to the composer
		_, err = parser.ParseSchema(printed)
	}
	if err != nil {
		t.Fatalf("%v in:\n%s\nfrom:\n%s", err, s.SDL(), sdl)
	}
}
