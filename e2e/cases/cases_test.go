package cases

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v4"
	"golang.org/x/tools/txtar"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/gateway"
)

// patience bounds the wait for something that a sound gateway does at once.
const patience = 20 * time.Second

const baseSettings = `
deadline: 20s
coreDeadline: 20s
auth: {secret: ` + signingKey + `, issuer: cases, audience: cases}
services:
  shop: {url: "${shop}", timeout: 20s, retries: 0}
  social: {url: "${social}", timeout: 20s, retries: 0}
  down: {url: "${down}", timeout: 20s, retries: 0}
`

func TestCases(t *testing.T) {
	files, err := fs.Glob(os.DirFS("testdata"), "*/*.txtar")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no cases: %v", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(file, ".txtar"), func(t *testing.T) {
			t.Parallel()
			archive, err := txtar.ParseFile(filepath.Join("testdata", file))
			if err != nil {
				t.Fatal(err)
			}
			play(t, archive.Files)
		})
	}
}

func play(t *testing.T, sections []txtar.File) {
	services := startMocks(t)
	project := map[string]string{}
	for ; len(sections) > 0 && slices.Contains([]string{"schema", "settings"}, sections[0].Name); sections = sections[1:] {
		project[sections[0].Name] = string(sections[0].Data)
	}
	gw := gatewaytest.Start(t,
		map[string]string{"mainstay.yaml": settings(t, project["settings"]), "schema.graphqls": project["schema"]},
		gateway.WithEnv(func(name string) (string, bool) { return services.urls[name], services.urls[name] != "" }))

	var running sync.WaitGroup
	defer running.Wait()
	for number := 1; len(sections) > 0; {
		if sections[0].Name == "services" {
			services.set(string(sections[0].Data))
			sections = sections[1:]
			continue
		}
		var s *step
		s, sections = readStep(t, number, sections)
		number++
		running.Go(func() { s.run(gw, services) })
		if !s.background {
			running.Wait()
			endStep(s, services)
		}
	}
	if strings.Contains(gw.Log(), "SECRET") {
		t.Error("the log holds a secret")
	}
}

// endStep compares the calls, waiting for those that the response did not wait for.
func endStep(s *step, m *mocks) {
	if text, listed := s.sections["calls"]; listed {
		want := map[string]int{}
		for _, line := range lines(text) {
			request, count := counted(line)
			want[request] += count
		}
		ctx, cancel := context.WithTimeout(s.t.Context(), patience)
		defer cancel()
		m.await(ctx, func() bool { return total(m.calls) >= total(want) })
		m.update(func() {
			if diff := cmp.Diff(want, m.calls); diff != "" {
				s.errorf("calls (-want +got):\n%s", diff)
			}
		})
	}
	m.update(func() { clear(m.calls) })
}

func total(calls map[string]int) (sum int) {
	for count := range maps.Values(calls) {
		sum += count
	}
	return sum
}

func settings(t *testing.T, changes string) string {
	var base, over map[string]any
	if err := yaml.Unmarshal([]byte(baseSettings), &base); err != nil {
		t.Fatal(err)
	}
	if err := yaml.Unmarshal([]byte(changes), &over); err != nil {
		t.Fatal(err)
	}
	merge(base, over)
	text, err := yaml.Marshal(base)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func merge(base, over map[string]any) {
	for key, v := range over {
		inner, isMap := v.(map[string]any)
		if under, wasMap := base[key].(map[string]any); isMap && wasMap {
			merge(under, inner)
		} else {
			base[key] = v
		}
	}
}
