package typed

import (
	"fmt"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers/typed/internal/shape"
)

const regenerate = "Run `mainstay generate`, and build the program again."

// drift lists what has changed in the schema since the code was generated.
func (b *Bindings) drift(s *schema.Schema) problem.List {
	current, places := shape.Of(s.AST, func(def *ast.Definition, field *ast.FieldDefinition) bool {
		f := s.Objects[def.Name].Fields[field.Name]
		_, inGo := f.Source.(*schema.Go)
		return !inGo && (f.Source != nil || f.Value != nil)
	})
	var problems problem.List
	for name, is := range current {
		switch was, known := b.shape[name]; {
		case !known:
			problems = append(problems, problem.At(places[name], name+" is not in the generated code", regenerate))
		case was != is:
			message := fmt.Sprintf("%s has changed from %q to %q since the code was generated", name, was, is)
			problems = append(problems, problem.At(places[name], message, regenerate))
		}
	}
	for name := range b.shape {
		if _, kept := current[name]; !kept {
			problems = append(problems, problem.Problem{Message: name + " is in the generated code, but not in the schema", Hint: regenerate})
		}
	}
	return problems
}

// unimplemented lists the directives that the schema uses and the program has no function for.
func (b *Bindings) unimplemented(s *schema.Schema) problem.List {
	var problems problem.List
	for name, implemented := range b.directives {
		if def := s.AST.Directives[name]; !implemented && def != nil {
			problems = append(problems, problem.At(def.Position, "@"+name+" is used in the schema, but has no implementation",
				"Set it in Config.Directives, or mark it skip_runtime in gqlgen.yml if it only annotates."))
		}
	}
	return problems
}
