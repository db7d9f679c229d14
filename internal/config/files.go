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

// MissingKeyFiles reports each certificate and key that the settings name, and that is not there.
func (c *Config) MissingKeyFiles() problem.List {
	files := map[string]string{}
	if c.TLS != nil {
		files["tls.cert"], files["tls.key"] = c.TLS.Cert, c.TLS.Key
	}
	for name, service := range c.Services {
		if t, path := service.TLS, "services."+name+".tls."; t != nil {
			files[path+"ca"], files[path+"cert"], files[path+"key"] = t.CA, t.Cert, t.Key
		}
	}
	var problems problem.List
	for path, file := range files {
		if _, err := os.Stat(file); err != nil && file != "" && c.Knows(path) {
			problems = append(problems, c.Problem(path, path+" names a file that is not there",
				"Give the path of a PEM file, relative to the settings."))
		}
	}
	return problems.Sorted()
}
