package importer

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/sdl"
	"github.com/mainstay/mainstay/internal/problem"
)

// keepSharedTypes carries over each scalar, enum and input of the previous file that another
// file uses and that the new description lacks. Imports share those, and overlays borrow them.
func (p *Project) keepSharedTypes() {
	previous := map[string]*ast.Definition{}
	for _, def := range p.previous.Definitions {
		previous[def.Name] = def
	}
	var keepUsedBy func(user *ast.Definition)
	keep := func(t *ast.Type) {
		if def := previous[t.Name()]; def != nil && def.IsInputType() && p.Schema.IsFree(def.Name) {
			p.Schema.ClaimType(def.Name)
			p.Schema.Add(sdl.Copy(def))
			keepUsedBy(def)
		}
	}
	keepUsedBy = func(user *ast.Definition) {
		for _, field := range user.Fields {
			keep(field.Type)
			for _, arg := range field.Arguments {
				keep(arg.Type)
			}
		}
	}
	for _, file := range p.others {
		for _, def := range slices.Concat(file.Definitions, file.Extensions) {
			keepUsedBy(def)
		}
	}
}

// changes compares the generated file, which has been written, with the previous one, and checks the project.
// A mistake in the user's files is theirs to correct. One in the generated file is an error.
func (p *Project) changes(text string) (*Changes, error) {
	if !p.isListed() {
		return nil, fmt.Errorf("nothing was written, as %s does not list %s under `schema`", p.settingsFile, filepath.Base(p.schemaFile))
	}
	doc, err := parser.ParseSchema(&ast.Source{Name: p.schemaFile, Input: text})
	if err != nil {
		return nil, err
	}
	before, after := indexFields(p.previous), indexFields(doc)
	changes := &Changes{Problems: slices.Concat(p.staleOverlays(before, after), p.Service.missingFrom(p.config))}
	for _, root := range slices.Sorted(maps.Values(p.taken().RootTypes)) {
		changes.Added = append(changes.Added, after.without(before, root)...)
		changes.Removed = append(changes.Removed, before.without(after, root)...)
	}
	p.previous, p.others = nil, nil

	_, problems := check(p.settingsFile)
	stale := slices.Clone(changes.Problems)
	for _, found := range problems {
		if !found.Warning && isSameFile(found.File, p.schemaFile) {
			return nil, wouldNotPass(problems)
		}
		// What `check` says of a stale overlay is only a symptom.
		if !slices.ContainsFunc(stale, func(s problem.Problem) bool { return !s.Warning && s.File == found.File && s.Line == found.Line }) {
			changes.Problems = append(changes.Problems, found)
		}
	}
	changes.Problems = changes.Problems.Sorted()
	return changes, nil
}

// without returns the coordinates of the fields that a type has here, and not in the other index.
func (index fieldIndex) without(other fieldIndex, typeName string) (coordinates []string) {
	for _, name := range slices.Sorted(maps.Keys(index[typeName])) {
		if other[typeName][name] == nil {
			coordinates = append(coordinates, typeName+"."+name)
		}
	}
	return coordinates
}

// staleOverlays reports the overlays of types and fields that are gone. `check` cannot: it takes them for new ones.
func (p *Project) staleOverlays(before, after fieldIndex) (problems problem.List) {
	roots := slices.Collect(maps.Values(p.taken().RootTypes))
	for _, file := range p.others {
		for _, overlay := range file.Extensions {
			name := overlay.Name
			if file.generated || before[name] == nil {
				continue
			} else if after[name] == nil && !slices.Contains(roots, name) {
				problems = append(problems, problem.At(overlay.Position, "the service no longer has the type "+name,
					problem.DidYouMean(name, maps.Keys(after), "Remove this overlay.")))
				continue
			}
			for _, field := range overlay.Fields {
				coordinate := name + "." + field.Name
				switch old, now := before[name][field.Name], after[name][field.Name]; {
				case old != nil && now == nil:
					problems = append(problems, problem.At(field.Position, "the service no longer has "+coordinate,
						problem.DidYouMean(field.Name, maps.Keys(after[name]), "Remove it from this overlay.")))
				case old == nil && now != nil && hasSource(field):
					problems = append(problems, warning(field, "the service now has a "+coordinate+" of its own, which this one replaces", "Rename yours to have both."))
				case old != nil && callOf(old) != callOf(now):
					problems = append(problems, warning(field, fmt.Sprintf("%s now calls %s, and not %s", coordinate, callOf(now), callOf(old)),
						"Make sure that this overlay is still on the right field."))
				}
			}
		}
	}
	return problems
}

func warning(field *ast.FieldDefinition, message, hint string) problem.Problem {
	p := problem.At(field.Position, message, hint)
	p.Warning = true
	return p
}

// callOf names the operation that a generated field calls, or is "". Its source gives that right after the service.
func callOf(field *ast.FieldDefinition) string {
	source := cmp.Or(field.Directives.ForName("http"), field.Directives.ForName("grpc"))
	if source == nil {
		return ""
	}
	target, _, _ := strings.Cut(source.Arguments[1].Value.Raw, "?")
	return source.Arguments[1].Name + " " + target
}
