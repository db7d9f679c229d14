package importer

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/internal/problem"
)

// Choices say which operations to import, and how. The generated file
// records them, and an update keeps each one that it is not given again.
type Choices struct {
	// Tags and Paths keep the OpenAPI operations that have one of the tags, and are beneath one of the paths.
	Tags  []string `json:"tag,omitempty"`
	Paths []string `json:"path,omitempty"`
	// Operations and Exclude hold patterns for the operations to keep and to leave out.
	Operations []string `json:"operation,omitempty"`
	Exclude    []string `json:"exclude,omitempty"`
	// Queries and Mutations hold patterns for the operations that belong on that root, whatever their method suggests.
	Queries   []string `json:"query,omitempty"`
	Mutations []string `json:"mutation,omitempty"`
	// KeepNames spells fields and arguments as the service does, and not in camelCase.
	KeepNames bool `json:"keep-names,omitempty"`
}

// over returns the choices with those that were not given taken from earlier. An empty value only clears its list.
func (c Choices) over(earlier Choices) Choices {
	choose := func(given, recorded []string) []string {
		if given == nil {
			return recorded
		}
		return slices.DeleteFunc(slices.Clone(given), func(item string) bool { return item == "" })
	}
	return Choices{
		Tags: choose(c.Tags, earlier.Tags), Paths: choose(c.Paths, earlier.Paths),
		Operations: choose(c.Operations, earlier.Operations), Exclude: choose(c.Exclude, earlier.Exclude),
		Queries: choose(c.Queries, earlier.Queries), Mutations: choose(c.Mutations, earlier.Mutations),
		KeepNames: c.KeepNames || earlier.KeepNames,
	}
}

// Operation is something that a service can be asked to do.
type Operation interface {
	// Names returns all that a user might call it. The first is used in notes.
	Names() []string
}

// Choose returns the operations that are in group or that --operation names, or all if there is neither,
// less those that --exclude names. A pattern that matches nothing is an error, since it may have been meant to hide something.
func Choose[T Operation](p *Project, all []T, group func(T) bool) ([]T, error) {
	c := p.Choices
	for _, flag := range []struct {
		name     string
		patterns []string
	}{{"operation", c.Operations}, {"exclude", c.Exclude}, {"query", c.Queries}, {"mutation", c.Mutations}} {
		for _, pattern := range flag.patterns {
			if !slices.ContainsFunc(all, func(op T) bool { return p.matches(op, pattern) }) {
				var known []string
				for _, op := range all {
					known = append(known, op.Names()...)
				}
				return nil, fmt.Errorf("--%s %q matches no operation. %s", flag.name, pattern,
					problem.DidYouMean(pattern, slices.Values(known), "Give a name, in which * stands for any text."))
			}
		}
	}
	chosen := slices.DeleteFunc(slices.Clone(all), func(op T) bool {
		kept := group == nil && len(c.Operations) == 0 || group != nil && group(op) || p.matches(op, c.Operations...)
		return !kept || p.matches(op, c.Exclude...)
	})
	if p.operations = len(chosen); len(chosen) == 0 {
		return nil, errors.New("no operation is left to import")
	}
	return chosen, nil
}

// IsQuery reports whether an operation changes nothing: by --mutation or --query, or else by what its description says.
func (p *Project) IsQuery(op Operation, described bool) bool {
	return !p.matches(op, p.Choices.Mutations...) && (described || p.matches(op, p.Choices.Queries...))
}

// matches ignores case, and takes * for any text.
func (p *Project) matches(op Operation, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if p.patterns[pattern] == nil {
			p.patterns[pattern] = regexp.MustCompile("(?i)^" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "")), `\*`, ".*") + "$")
		}
		return slices.ContainsFunc(op.Names(), p.patterns[pattern].MatchString)
	})
}

// Skip notes why an operation is left out.
func (p *Project) Skip(op Operation, why error) {
	p.skipped = append(p.skipped, p.Schema.Note(op.Names()[0], "left out, as %v", why))
}
