package importer

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/sdl"
	"github.com/mainstay/mainstay/internal/problem"
)

// overlayFile is the empty overlay that a new project starts with.
const (
	overlayFile = "overlay.graphqls"
	overlayText = `# Your changes to the imported types. A field that is repeated here gains these directives:
#
#   extend type Query {
#     products: [Product!]! @cache(ttl: "60s")
#     auditLog: [Entry!]! @inaccessible
#   }
#
# A new field with a source of its own joins two services.
`
)

// Write writes the generated files and, unless this is an update, the service's entry in the settings.
// A new import is kept only if the project then passes `check`. After an error, no file has changed.
func (p *Project) Write() (_ *Result, err error) {
	result := &Result{Service: p.Service.name, Schema: p.schemaFile, Settings: p.settingsFile, Imported: p.Schema.RootFields(), Operations: p.operations}
	if result.Imported == 0 {
		return nil, errors.New("no operation could be imported:\n  " + strings.Join(p.skipped, "\n  "))
	}
	p.keepSharedTypes()
	result.Skipped, result.Notes = p.skipped, p.Schema.Notes
	text, err := generatedText(p.source, p.Service.name, p.Choices, p.Schema.String())
	if err != nil {
		return nil, err
	}
	p.Schema = nil // checking a large project needs the memory
	if err := os.MkdirAll(filepath.Dir(p.schemaFile), 0o755); err != nil {
		return nil, err
	}

	var files transaction
	defer func() {
		if err != nil {
			err = errors.Join(err, files.undo())
		}
	}()
	if set := p.Service.Descriptors; set != nil {
		path := filepath.Join(filepath.Dir(p.schemaFile), p.Service.descriptorFile())
		if !p.update && exists(path) {
			return nil, fmt.Errorf("%s exists, so nothing was written; choose another --out or --service", path)
		} else if err := files.write(path, set); err != nil {
			return nil, err
		}
	}
	if err := files.write(p.schemaFile, []byte(text)); err != nil {
		return nil, err
	}
	if p.update {
		result.Changes, err = p.changes(text)
		return result, err
	}
	if overlay := filepath.Join(filepath.Dir(p.schemaFile), overlayFile); p.config == nil && !exists(overlay) {
		if err := files.write(overlay, []byte(overlayText)); err != nil {
			return nil, err
		}
		result.Overlay = overlay
	}
	result.Variables = p.Service.variables()
	return result, p.writeSettings(&files)
}

// writeSettings checks a draft first, so that a gateway which watches the settings never sees bad ones.
func (p *Project) writeSettings(files *transaction) error {
	settings, err := p.settingsText()
	if err != nil {
		return fmt.Errorf("nothing was written, as %s cannot be added to: %w", p.settingsFile, err)
	}
	draft := filepath.Join(filepath.Dir(p.settingsFile), fmt.Sprintf(".import-%d.yaml", os.Getpid()))
	if err := os.WriteFile(draft, []byte(settings), 0o600); err != nil {
		return err
	}
	defer os.Remove(draft)
	if _, problems := check(draft); problems.Err() != nil {
		return wouldNotPass(problems)
	}
	return files.write(p.settingsFile, []byte(settings))
}

func wouldNotPass(problems problem.List) error {
	return fmt.Errorf("nothing was written, as the result would not pass `check`:\n%s", problems.Error())
}

// settingsText returns the settings with the service added, and its generated file unless a glob finds it.
func (p *Project) settingsText() (string, error) {
	name := filepath.Base(p.schemaFile)
	if p.config == nil {
		return "# Paths are relative to this file. ${NAME:-default} reads the environment.\n" +
			"schema:\n  - " + strings.Join(slices.Compact([]string{name, overlayFile}), "\n  - ") +
			"\n\nservices:\n" + sdl.Indent(strings.Join(p.Service.lines(defaultMargin), "\n")) + "\n", nil
	}
	raw, err := os.ReadFile(p.settingsFile)
	if err != nil {
		return "", err
	}
	settings, err := parseSettings(string(raw))
	if err == nil && !p.isListed() {
		settings, err = settings.withSchemaFile(name, len(p.config.Schema) > 0)
	}
	if err == nil {
		settings, err = settings.withService(p.Service)
	}
	if err != nil {
		return "", err
	}
	return settings.text, nil
}

// isListed reports whether `schema` in the settings finds the generated file.
func (p *Project) isListed() bool {
	paths, _ := p.config.SchemaFiles()
	return slices.ContainsFunc(paths, func(path string) bool { return isSameFile(path, p.schemaFile) })
}
