package openapi

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/schema"
)

// project is the folder that a service is imported into.
type project struct {
	settingsFile, schemaFile string
	// exists is set when the folder has settings, and schema is then theirs.
	exists bool
	schema *ast.Schema
}

func openProject(dir, service string) (*project, error) {
	p := &project{
		settingsFile: filepath.Join(dir, config.DefaultFile),
		schemaFile:   filepath.Join(dir, service+".graphqls"),
		schema:       &ast.Schema{},
	}
	if _, err := os.Lstat(p.schemaFile); err == nil {
		return nil, fmt.Errorf("%s exists, so nothing was written; choose another --out or --service", p.schemaFile)
	}
	if _, err := os.Lstat(p.settingsFile); errors.Is(err, fs.ErrNotExist) {
		return p, nil
	}
	cfg, loaded, problems := inspect(p.settingsFile)
	if problems.Err() != nil {
		return nil, problems
	}
	if cfg.Services[service] != nil {
		return nil, fmt.Errorf("%s has a service named %s, so nothing was written; choose another name with --service", p.settingsFile, service)
	}
	p.exists, p.schema = true, loaded.AST
	return p, nil
}

// inspect does what `check` does, but needs no environment variable.
func inspect(file string) (*config.Config, *schema.Schema, problem.List) {
	cfg, problems := config.Load(file, config.AllowUnset())
	if cfg == nil {
		return nil, nil, problems
	}
	loaded, more := schema.Inspect(cfg)
	return cfg, loaded, append(problems, more...)
}

// write writes the schema, and then the settings, in one step and only if the two pass `check`.
func (p *project) write(sdl string, s *service) (err error) {
	if err := os.MkdirAll(filepath.Dir(p.schemaFile), 0o755); err != nil {
		return err
	}
	if err := create(p.schemaFile, sdl, 0o644); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.Remove(p.schemaFile))
		}
	}()

	settings, mode := newSettings(filepath.Base(p.schemaFile), s), fs.FileMode(0o644)
	if p.exists {
		if settings, mode, err = p.extendedSettings(s); err != nil {
			return err
		}
	}
	draft := filepath.Join(filepath.Dir(p.settingsFile), fmt.Sprintf(".import-%d.yaml", os.Getpid()))
	if err := create(draft, settings, mode); err != nil {
		return err
	}
	defer os.Remove(draft)
	if _, _, problems := inspect(draft); problems.Err() != nil {
		return fmt.Errorf("nothing was written, as the result would not pass `check`:\n%s", problems.Error())
	}
	target := p.settingsFile
	if resolved, err := filepath.EvalSymlinks(target); err == nil {
		target = resolved
	}
	return os.Rename(draft, target)
}

// create writes a file that must not exist.
func create(path, text string, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

func newSettings(schemaFile string, s *service) string {
	return "# Paths are relative to this file. ${NAME:-default} reads the environment.\n" +
		"schema:\n  - " + schemaFile + "\n\nservices:\n" + indent(strings.Join(s.lines(step), "\n")) + "\n"
}

// extendedSettings returns the project's settings with the service added, and the schema's file unless a glob finds it.
func (p *project) extendedSettings(s *service) (string, fs.FileMode, error) {
	raw, err := os.ReadFile(p.settingsFile)
	if err != nil {
		return "", 0, err
	}
	info, err := os.Stat(p.settingsFile)
	if err != nil {
		return "", 0, err
	}
	cfg, problems := config.Load(p.settingsFile, config.AllowUnset())
	if cfg == nil {
		return "", 0, problems
	}
	files, _ := cfg.SchemaFiles()
	name := filepath.Base(p.schemaFile)

	settings, err := parseSettings(string(raw))
	if err == nil && !slices.Contains(files, filepath.Join(filepath.Dir(cfg.File), name)) {
		settings, err = settings.withSchemaFile(name)
	}
	if err == nil {
		settings, err = settings.withService(s)
	}
	if err != nil {
		return "", 0, fmt.Errorf("nothing was written, as %s cannot be added to: %w", p.settingsFile, err)
	}
	return settings.text, info.Mode().Perm(), nil
}
