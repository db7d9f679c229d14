package config

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/mainstay/mainstay/internal/problem"
)

// SchemaFiles returns the files that `schema` names now, in its order and each one once.
func (c *Config) SchemaFiles() ([]string, problem.List) {
	var files []string
	var problems problem.List
	seen := map[string]bool{}
	for i, pattern := range c.Schema {
		matches := c.glob(pattern)
		if len(matches) == 0 {
			problems = append(problems, c.Problem(item("schema", i),
				"no schema file matches "+problem.ShortPath(pattern),
				"Create it, or list the schema's files under `schema`. Paths are relative to the settings."))
		}
		for _, file := range matches {
			if !seen[file] {
				seen[file] = true
				files = append(files, file)
			}
		}
	}
	return files, problems
}

// glob takes the project's own directory literally, whatever characters its name has.
func (c *Config) glob(pattern string) []string {
	if relative, err := filepath.Rel(filepath.Dir(c.File), pattern); err == nil {
		pattern = relative
	}
	base, rest := doublestar.SplitPattern(filepath.ToSlash(pattern))
	base = c.abs(filepath.FromSlash(base))
	matches, _ := doublestar.Glob(os.DirFS(base), rest, doublestar.WithFilesOnly()) // a bad pattern matches nothing
	slices.Sort(matches)
	for i, match := range matches {
		matches[i] = filepath.Join(base, filepath.FromSlash(match))
	}
	return matches
}
