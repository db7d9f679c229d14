package schema

import (
	"maps"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/validator"

	"github.com/mainstay/mainstay/internal/problem"
)

// buildIndex joins what the user wrote with what is built in, and folds each
// extension into its type.
func (l *loader) buildIndex(written *ast.SchemaDocument) {
	l.index = &ast.Schema{
		Types: map[string]*ast.Definition{}, Directives: map[string]*ast.DirectiveDefinition{},
		PossibleTypes: map[string][]*ast.Definition{}, Implements: map[string][]*ast.Definition{},
	}
	l.doc = validator.PreludeDocument()
	l.doc.Directives = slices.DeleteFunc(l.doc.Directives, func(d *ast.DirectiveDefinition) bool { return d.Name == "defer" })
	l.doc.Merge(builtin(incremental))
	gateway := builtin(Directives)
	if l.federation != nil {
		gateway.Merge(builtin(supergraphDirectives))
	}
	for from, doc := range map[origin]*ast.SchemaDocument{fromSpec: l.doc, fromGateway: gateway, fromGqlgen: builtin(GoDirectives)} {
		for _, def := range doc.Definitions {
			def.BuiltIn = true
			l.index.Types[def.Name] = def
		}
		for _, def := range doc.Directives {
			l.index.Directives[def.Name], l.origins[def.Name] = def, from
		}
	}
	l.declareFederation()

	for _, def := range written.Directives {
		l.addDirective(def)
	}
	for _, def := range written.Definitions {
		// A schema may include the output of `mainstay schema --directives`.
		if gateway.Definitions.ForName(def.Name) == nil {
			l.addType(def)
		}
	}
	for _, extension := range written.Extensions {
		l.extendType(extension)
	}
	l.doc.Schema, l.doc.SchemaExtension = written.Schema, written.SchemaExtension
	l.doc.DirectiveExtensions = written.DirectiveExtensions
	l.linkAbstractTypes()
	l.findRoots()
}

func (l *loader) addDirective(def *ast.DirectiveDefinition) {
	known := l.index.Directives[def.Name]
	switch from := l.origins[def.Name]; {
	case known == nil:
		l.index.Directives[def.Name] = def
		l.doc.Directives = append(l.doc.Directives, def)
	case from == fromUser:
		l.fail(def.Position, "Keep one of them.", "@%s is already declared at %s", def.Name, where(known.Position))
	case from == fromGateway && !declaresPartOf(def, known):
		l.fail(def.Position, "Give yours another name, or remove this declaration to use the gateway's.",
			"@%s is built in, and means something else", def.Name)
	}
}

// declaresPartOf reports whether def repeats a built-in declaration, rather than only sharing its name.
func declaresPartOf(def, known *ast.DirectiveDefinition) bool {
	return !slices.ContainsFunc(def.Arguments, func(arg *ast.ArgumentDefinition) bool {
		same := known.Arguments.ForName(arg.Name)
		return same == nil || same.Type.Name() != arg.Type.Name()
	})
}

func (l *loader) addType(def *ast.Definition) {
	switch known := l.index.Types[def.Name]; {
	case known == nil:
		l.index.Types[def.Name] = def
		l.doc.Definitions = append(l.doc.Definitions, def)
	case known.BuiltIn:
		l.fail(def.Position, "Remove it, or give it another name.", "%s is a built-in type", def.Name)
	default:
		l.fail(def.Position, "Write `extend` before this one, or give it another name.",
			"%s is already defined at %s", def.Name, where(known.Position))
	}
}

// extendType treats the extension of an undefined type as its definition, as gqlgen does.
func (l *loader) extendType(extension *ast.Definition) {
	switch def := l.index.Types[extension.Name]; {
	case def == nil && l.federation != nil:
		l.fail(extension.Position, problem.DidYouMean(extension.Name, maps.Keys(l.index.Types), "Remove it, or define it without `extend`."),
			"the supergraph has no type %s to extend", extension.Name)
	case def == nil || def.BuiltIn:
		l.addType(extension)
	case def.Kind != extension.Kind:
		l.fail(extension.Position, "Use the same keyword for both.", "%s is defined as %s at %s, and extended as %s",
			def.Name, kindOf(def), where(def.Position), kindOf(extension))
	default:
		def.Directives = append(def.Directives, extension.Directives...)
		def.Interfaces = append(def.Interfaces, extension.Interfaces...)
		l.overlayFields(def, extension)
		def.Types = append(def.Types, extension.Types...)
		def.TypePositions = append(def.TypePositions, extension.TypePositions...)
		def.EnumValues = append(def.EnumValues, extension.EnumValues...)
	}
}

// userTypes returns the types that the user wrote, in order.
func (l *loader) userTypes() []*ast.Definition {
	return slices.DeleteFunc(slices.Clone(l.doc.Definitions), func(def *ast.Definition) bool { return def.BuiltIn })
}

func (l *loader) linkAbstractTypes() {
	link := func(abstract, member *ast.Definition) {
		if abstract != nil && member != nil && abstract.IsAbstractType() {
			l.index.AddPossibleType(abstract.Name, member)
			l.index.AddImplements(member.Name, abstract)
		}
	}
	for _, def := range l.userTypes() {
		for _, name := range def.Interfaces {
			link(l.index.Types[name], def)
		}
		for _, name := range def.Types {
			link(def, l.index.Types[name])
		}
	}
}

func (l *loader) findRoots() {
	roots := map[ast.Operation]**ast.Definition{
		ast.Query: &l.index.Query, ast.Mutation: &l.index.Mutation, ast.Subscription: &l.index.Subscription,
	}
	if len(l.doc.Schema) == 0 {
		l.index.Query, l.index.Mutation = l.index.Types["Query"], l.index.Types["Mutation"]
		l.index.Subscription = l.index.Types["Subscription"]
	}
	for _, block := range slices.Concat(l.doc.Schema, l.doc.SchemaExtension) {
		for _, entry := range block.OperationTypes {
			def := l.lookUp(entry.Type, entry.Position)
			if other := l.rootOf(def); other != "" && other != entry.Operation {
				l.fail(entry.Position, "Give each operation a type of its own.", "%s is already the %s root", def.Name, other)
			}
			*roots[entry.Operation] = def
		}
	}
	if l.index.Query == nil {
		l.problems = append(l.problems, l.cfg.Problem("schema", "the schema has no Query type",
			"Add `type Query { … }` with at least one field."))
	}
}

func (l *loader) rootOf(def *ast.Definition) ast.Operation {
	switch def {
	case l.index.Query:
		return ast.Query
	case l.index.Mutation:
		return ast.Mutation
	case l.index.Subscription:
		return ast.Subscription
	}
	return ""
}

// maxSuggestions keeps a schema full of unknown types from taking quadratic time.
const maxSuggestions = 100

// lookUp returns a named type. An unknown one is reported, and from then on is treated
// as a custom scalar, which fits everywhere and takes any value.
func (l *loader) lookUp(name string, at *ast.Position) *ast.Definition {
	if l.index.Types[name] == nil {
		hint := "Define it, or declare it with `scalar " + name + "`."
		if len(l.unknown) < maxSuggestions {
			defined := slices.DeleteFunc(slices.Collect(maps.Keys(l.index.Types)), l.isUnknown)
			hint = problem.DidYouMean(name, slices.Values(defined), hint)
		}
		l.unknown[name] = hint
		l.index.Types[name] = &ast.Definition{Kind: ast.Scalar, Name: name, Position: at}
	}
	if l.isUnknown(name) {
		l.fail(at, l.unknown[name], "there is no type %s", name)
	}
	return l.index.Types[name]
}

func (l *loader) isUnknown(name string) bool { return l.unknown[name] != "" }

// typeOf returns the named type inside t, once checkTypes has looked it up.
func (l *loader) typeOf(t *ast.Type) *ast.Definition { return l.index.Types[t.Name()] }

func kindOf(def *ast.Definition) string {
	switch def.Kind {
	case ast.Scalar, ast.Union:
		return "a " + strings.ToLower(string(def.Kind))
	case ast.InputObject:
		return "an input"
	}
	return "an " + strings.ToLower(string(def.Kind))
}
