package cases_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mainstay/mainstay/cli/cases"
)

var private = regexp.MustCompile(`PRIVATE|\.invalid|127\.0\.0\.1`)

func TestCases(t *testing.T) {
	files, err := cases.Find("testdata")
	if err != nil {
		t.Fatal(err)
	}
	runner := cases.Runner{Settings: "mainstay.yaml", Down: []string{"down"}, Patience: 20 * time.Second, Update: os.Getenv("UPDATE") == "1"}
	for _, file := range files {
		t.Run(strings.TrimSuffix(strings.TrimPrefix(filepath.ToSlash(file), "testdata/"), ".txtar"), func(t *testing.T) {
			t.Parallel()
			result, err := runner.Run(t.Context(), file)
			if err != nil {
				t.Fatal(err)
			}
			if len(result.Failures) > 0 {
				t.Errorf("\n%s", result.Report())
			}
			for _, response := range result.Responses {
				if private.MatchString(response) {
					t.Errorf("a response tells of a service: %s", response)
				}
			}
			if strings.Contains(result.Log, "SECRET") {
				t.Errorf("the log holds a secret:\n%s", result.Log)
			}
		})
	}
}
