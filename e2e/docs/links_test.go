package docs_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"
)

func TestLinksResolve(t *testing.T) {
	forEachPage(t, func(t *testing.T, file string, p page) {
		for _, link := range p.links {
			if err := checkLink(file, link); err != nil {
				t.Errorf("%s: %v", link, err)
			}
		}
	})
}

func TestBrokenLinksAreFound(t *testing.T) {
	for _, link := range []string{"docs/nothing.md", "docs/writes.md#nothing", "#nothing"} {
		if checkLink(filepath.Join(repository, "README.md"), link) == nil {
			t.Errorf("%s passed", link)
		}
	}
}

// checkLink follows a link from a file, unless it leaves the repository.
func checkLink(from, link string) error {
	target, err := url.Parse(link)
	if err != nil || target.IsAbs() {
		return err
	}
	file := from
	if target.Path != "" {
		file = filepath.Join(filepath.Dir(from), target.Path)
	}
	if _, err := os.Stat(file); err != nil || target.Fragment == "" {
		return err
	}
	source, err := os.ReadFile(file)
	if err == nil && !parsePage(source).anchors[target.Fragment] {
		return fmt.Errorf("%s has no such heading", filepath.Base(file))
	}
	return err
}
