package config

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/mainstay/mainstay/internal/problem"
)

// place is where a setting is written.
type place struct {
	file         string
	line, column int
	// unknown is set when the value is invalid or reads an unset variable. No further problem is reported for it.
	unknown bool
	null    bool
}

// Problem returns a problem located at a setting, such as "services.catalog.url.0",
// or at the nearest enclosing one that the file mentions.
func (c *Config) Problem(path, message, hint string) problem.Problem {
	p := problem.Problem{File: c.File, Message: message, Hint: hint}
	if at := c.placeOf(path); at != nil {
		p.File, p.Line, p.Column = at.file, at.line, at.column
	}
	return p
}

// Sets reports whether the file gives a setting a value.
func (c *Config) Sets(path string) bool { return c.places[path] != nil && !c.places[path].null }

// Knows reports whether a setting has a usable value, as opposed to one that was
// already reported as wrong or that reads an unset variable.
func (c *Config) Knows(path string) bool {
	at := c.placeOf(path)
	return at == nil || !at.unknown
}

func (c *Config) placeOf(path string) *place {
	for {
		if at := c.places[path]; at != nil || path == "" {
			return at
		}
		path = path[:max(strings.LastIndexByte(path, '.'), 0)]
	}
}

// mark records that a setting is written at node.
func (l *loader) mark(path string, node *yaml.Node) {
	at := &place{file: l.cfg.File, line: node.Line, column: node.Column}
	if l.changes != nil && l.changes.nodes[node] {
		at.file = l.changes.file
	}
	l.cfg.places[path] = at
}

// fail reports the first mistake in a setting. The message follows the setting's name.
// It must not quote a value that could be a secret, which a URL can.
func (l *loader) fail(path, hint, format string, args ...any) {
	if !l.cfg.Knows(path) {
		return
	}
	name := path
	if name == "" {
		name = "the file"
	}
	l.problems = append(l.problems, l.cfg.Problem(path, name+" "+fmt.Sprintf(format, args...), hint))
	l.markUnknown(path)
}

func (l *loader) markUnknown(path string) {
	if at := l.cfg.places[path]; at != nil {
		at.unknown = true
	}
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

func item(path string, i int) string { return fmt.Sprintf("%s.%d", path, i) }
