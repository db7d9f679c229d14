package switches

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
)

// Targets knows what a switch would stop in one project. A switch stops only non-core
// calls, and whether a field's call is core depends on the fields above it.
type Targets struct {
	services []string
	// fields holds every field by coordinate, and callers the coordinates of those that call each service.
	fields  map[string]*fieldUse
	callers map[string][]string
	// hasNonCoreCode is set when a Go resolver can be non-core. The schema does not say which services it calls.
	hasNonCoreCode bool
}

// fieldUse says how operations can reach a field.
type fieldUse struct {
	*schema.Field
	core, nonCore bool
	makesCalls    bool
}

// NewTargets follows every path from the schema's roots.
func NewTargets(cfg *config.Config, s *schema.Schema) *Targets {
	t := &Targets{services: slices.Sorted(maps.Keys(cfg.Services)), fields: map[string]*fieldUse{}, callers: map[string][]string{}}
	for _, object := range s.Objects {
		for _, field := range object.Fields {
			t.fields[field.Coordinate] = &fieldUse{Field: field}
		}
	}
	t.walk(s)
	for field := range s.Calls() {
		if use := t.fields[field.Coordinate]; use != nil { // nil for a subgraph's shared fetches
			use.makesCalls = true
			t.callers[field.Service] = append(t.callers[field.Service], field.Coordinate)
			t.hasNonCoreCode = t.hasNonCoreCode || use.nonCore && field.Capabilities().ReadsAnything
		}
	}
	return t
}

// walk visits each type at most twice: beneath core fields only, and beneath a non-core one.
func (t *Targets) walk(s *schema.Schema) {
	type place struct {
		typeName string
		core     bool
	}
	visited := map[place]bool{}
	var visit func(def *ast.Definition, core bool)
	visit = func(def *ast.Definition, core bool) {
		if def == nil || visited[place{def.Name, core}] {
			return
		}
		visited[place{def.Name, core}] = true
		for _, possible := range s.Full.GetPossibleTypes(def) {
			visit(possible, core)
		}
		if object := s.Objects[def.Name]; object != nil {
			for _, field := range object.Fields {
				use, isCore := t.fields[field.Coordinate], core && field.IsCore()
				use.core, use.nonCore = use.core || isCore, use.nonCore || !isCore
				visit(s.Full.Types[field.Def.Type.Name()], isCore)
			}
		}
	}
	for _, root := range []*ast.Definition{s.Full.Query, s.Full.Mutation, s.Full.Subscription} {
		visit(root, true)
	}
}

// CheckName returns an error unless target is a service or a field.
func (t *Targets) CheckName(target string) error {
	if t.fields[target] != nil || slices.Contains(t.services, target) {
		return nil
	}
	return fmt.Errorf("%q is neither a Type.field of the schema nor a service (%s)", target, strings.Join(t.services, ", "))
}

// Check says why a switch on target would stop nothing, or returns nil. For a service,
// seenCallers holds the coordinates of the fields that have called it, Go resolvers among them.
func (t *Targets) Check(target string, seenCallers []string) error {
	switch field := t.fields[target]; {
	case field == nil:
		if err := t.CheckName(target); err != nil {
			return err
		}
		return t.checkService(target, t.uses(target, seenCallers))
	case !field.makesCalls:
		return fmt.Errorf("%s makes no call of its own: switch off the field that fetches its parent", target)
	case field.nonCore:
		return nil
	case field.IsWrite():
		return fmt.Errorf("%s is a write, and only non-core data can be switched off", target)
	case field.core:
		return fmt.Errorf("%s is core wherever it can be reached, and only non-core data can be switched off", target)
	}
	return fmt.Errorf("no operation can reach %s", target)
}

func (t *Targets) checkService(name string, callers []*fieldUse) error {
	why := "has only writes"
	switch {
	case slices.ContainsFunc(callers, func(f *fieldUse) bool { return f.nonCore }), len(callers) == 0 && t.hasNonCoreCode:
		return nil
	case len(callers) == 0:
		return fmt.Errorf("no field calls %s", name)
	case slices.ContainsFunc(callers, func(f *fieldUse) bool { return !f.IsWrite() }):
		why = "has only core calls"
	}
	if t.hasNonCoreCode {
		why += " (no non-core Go resolver has called it since this gateway started)"
	}
	return fmt.Errorf("%s %s, and only non-core data can be switched off", name, why)
}

// HasCoreCalls reports whether some of a target's calls go on while it is switched off. seenCallers is as for [Targets.Check].
func (t *Targets) HasCoreCalls(target string, seenCallers []string) bool {
	return slices.ContainsFunc(t.uses(target, seenCallers), func(f *fieldUse) bool { return f.core })
}

// IsAlwaysCore reports whether a field is core wherever it can be reached.
func (t *Targets) IsAlwaysCore(coordinate string) bool {
	use := t.fields[coordinate]
	return use != nil && use.core && !use.nonCore
}

// uses returns the fields whose calls a target stands for.
func (t *Targets) uses(target string, seenCallers []string) (uses []*fieldUse) {
	for _, coordinate := range slices.Concat([]string{target}, t.callers[target], seenCallers) {
		if use := t.fields[coordinate]; use != nil {
			uses = append(uses, use)
		}
	}
	return uses
}
