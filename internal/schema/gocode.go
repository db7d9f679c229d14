package schema

import (
	"maps"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
)

// goCode is what a load knows of the project's Go code.
type goCode struct {
	// bound is the program's bindings, or nil when it has none. See [Load].
	bound map[string]bool
	// project is set when gqlgen's settings lie beside the gateway's.
	project bool
	// trusted is set when the project is only inspected, so its Go code is assumed to be there.
	trusted bool
}

const (
	regenerate = "Run `mainstay generate`, and build the program again."
	runProgram = "Run the project's own program (`go run .`, or `go test` for its cases), which `mainstay init --go` and `mainstay generate` write."
)

// isGo reports whether Go fills a field that has no other source. As in gqlgen, it fills every such root field.
func (l *loader) isGo(f *Field, on uses) bool {
	code := l.goCode
	wanted := wantsGo(on) || f.Root != "" && on[unknownDirective] == nil && (code.project || code.bound != nil)
	switch {
	case code.bound[f.Coordinate]:
		return true
	case !wanted || code.trusted:
	case code.bound == nil:
		l.fail(f.Def.Position, runProgram, "%s needs a Go resolver, and this program has none", f.Coordinate)
	default:
		l.fail(f.Def.Position, regenerate, "%s needs a Go resolver, and the generated code has none for it", f.Coordinate)
	}
	return wanted
}

func wantsGo(on uses) bool { return on["goField"].flag("forceResolver") || on["goField"].flag("batch") }

// checkBindings reports resolvers that the schema no longer asks for.
func (l *loader) checkBindings() {
	for _, coordinate := range slices.Sorted(maps.Keys(l.goCode.bound)) {
		typeName, fieldName, isField := strings.Cut(coordinate, ".")
		if !isField || !l.goCode.bound[coordinate] {
			continue
		}
		if object := l.objects[typeName]; object == nil || object.Fields[fieldName] == nil {
			l.problems = append(l.problems, l.cfg.Problem("schema",
				"the generated code has a resolver for "+coordinate+", which is not in the schema", regenerate))
		} else if f := object.Fields[fieldName]; !isGo(f.Source) {
			l.fail(f.Def.Position, regenerate, "the generated code has a resolver for %s, which a directive now fills", coordinate)
		}
	}
}

// isHandled reports whether Go code runs one of the schema's own directives, or nothing needs to.
func (l *loader) isHandled(directive string) bool {
	code, isRouters := l.goCode, l.linked != nil && l.linked.composed[directive]
	return isRouters || code.bound["@"+directive] || code.trusted && code.project || slices.Contains(l.cfg.IgnoreDirectives, directive)
}

// checkSomethingRuns refuses a use of the schema's own directive that would be
// ignored: a @hasRole that nothing runs would leave its field open to all.
func (l *loader) checkSomethingRuns(d *ast.Directive) {
	if l.isHandled(d.Name) {
		return
	}
	code := l.goCode
	hint := "Remove it, or implement it in Go. If it is only an annotation, list it under ignoreDirectives in the settings."
	if code.bound != nil {
		hint = regenerate
	} else if code.project {
		hint = runProgram
	}
	l.fail(d.Position, hint, "nothing would run @%s", d.Name)
}

func isGo(source Source) bool {
	_, ok := source.(*Go)
	return ok
}
