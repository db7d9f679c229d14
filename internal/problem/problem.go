// Package problem describes mistakes in a user's files: where each one is, what
// is wrong, and a hint on how to fix it.
package problem

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
)

// Problem is one mistake. Line and Column count from 1, and are 0 when unknown.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
	// Warning marks something that is probably a mistake, but does not stop the gateway.
	Warning bool `json:"warning,omitempty"`
}

// At returns a problem at a position in a schema. at may be nil.
func At(at *ast.Position, message, hint string) Problem {
	if at == nil || at.Src == nil {
		return Problem{Message: message, Hint: hint}
	}
	return Problem{File: at.Src.Name, Line: at.Line, Column: at.Column, Message: message, Hint: hint}
}

// String formats the problem as compilers do, so that editors can jump to it.
func (p Problem) String() string {
	text := p.Message
	if p.Warning {
		text = "warning: " + text
	}
	if p.Hint != "" {
		text += "\n    " + p.Hint
	}
	switch {
	case p.Line > 0:
		return fmt.Sprintf("%s:%d:%d: %s", ShortPath(p.File), p.Line, p.Column, text)
	case p.File != "":
		return ShortPath(p.File) + ": " + text
	}
	return text
}

// ShortPath writes a path beneath the working directory relative to it.
func ShortPath(path string) string {
	if dir, err := os.Getwd(); err == nil {
		if short, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(short) {
			return short
		}
	}
	return path
}

// List is a list of problems. As an error it prints them all.
type List []Problem //nolint:errname // it may hold only warnings

// Err returns the list as an error, or nil when it holds nothing worse than warnings.
func (l List) Err() error {
	if slices.ContainsFunc(l, func(p Problem) bool { return !p.Warning }) {
		return l
	}
	return nil
}

// Warnings returns the problems that are only warnings.
func (l List) Warnings() List {
	return slices.DeleteFunc(slices.Clone(l), func(p Problem) bool { return !p.Warning })
}

// Sorted returns the problems in the order of the files, each one once.
func (l List) Sorted() List {
	return slices.Compact(slices.SortedFunc(slices.Values(l), func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Message, b.Message))
	}))
}

func (l List) Error() string {
	lines := make([]string, len(l))
	for i, p := range l {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}
