package sdl

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/jq"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/naming"
)

// Taken is what the other files of a project define.
type Taken struct {
	Types map[string]*ast.Definition
	// RootTypes names each root's type, whether or not it is defined.
	RootTypes  map[ast.Operation]string
	RootFields map[ast.Operation]naming.Set
}

// Schema is the file that is being written for one service. It gives out names that the project does not have.
type Schema struct {
	Service string
	// Notes lists all that the schema leaves out, or says less exactly than the service's description.
	Notes []string

	taken       Taken
	typeNames   naming.Set
	roots       map[ast.Operation]*Definition
	rootNames   map[ast.Operation]naming.Set
	definitions []*Definition
	noted       map[string]bool
}

// Operations lists the roots in the order that they are printed.
var Operations = []ast.Operation{ast.Query, ast.Mutation, ast.Subscription}

// BuiltInScalars are those that no schema defines.
var BuiltInScalars = []string{"String", "Int", "Float", "Boolean", "ID"}

// New returns an empty schema.
func New(service string, taken Taken) *Schema {
	s := &Schema{
		Service: service, taken: taken, typeNames: naming.Set{}, noted: map[string]bool{},
		roots: map[ast.Operation]*Definition{}, rootNames: map[ast.Operation]naming.Set{},
	}
	for _, name := range slices.Concat(BuiltInScalars, slices.Collect(maps.Keys(taken.Types))) {
		s.typeNames[name] = true
	}
	for _, operation := range Operations {
		name := taken.RootTypes[operation]
		s.roots[operation] = &Definition{Keyword: Type, Name: name, extends: taken.Types[name] != nil}
		s.typeNames[name], s.rootNames[operation] = true, naming.Set{}
		maps.Copy(s.rootNames[operation], taken.RootFields[operation])
	}
	return s
}

// Existing returns the type of that name in the project's other files, or nil.
func (s *Schema) Existing(name string) *ast.Definition { return s.taken.Types[name] }

// RootType returns the name of a root's type.
func (s *Schema) RootType(operation ast.Operation) string { return s.taken.RootTypes[operation] }

// IsFree reports whether a type can have exactly that name.
func (s *Schema) IsFree(name string) bool { return !s.typeNames[name] }

// ClaimType takes a name for a type. One that GraphQL or the project has gets the service's in front.
func (s *Schema) ClaimType(name string) string {
	isRoot := func(operation ast.Operation) bool { return s.RootType(operation) == name }
	if s.taken.Types[name] != nil || slices.Contains(BuiltInScalars, name) || slices.ContainsFunc(Operations, isRoot) {
		return s.typeNames.Claim(naming.Pascal(s.Service) + name)
	}
	return s.typeNames.Claim(name)
}

// Add adds a type whose name has been claimed. It may still be changed.
func (s *Schema) Add(def *Definition) *Definition {
	s.definitions = append(s.definitions, def)
	return def
}

// ClaimRootField takes the first of the choices that is free. If the project has the first, it gets the service's name in front.
func (s *Schema) ClaimRootField(operation ast.Operation, choices ...string) string {
	if first := choices[0]; s.taken.RootFields[operation][first] {
		choices = []string{naming.Camel(s.Service) + strings.ToUpper(first[:1]) + first[1:]}
	}
	return s.rootNames[operation].Claim(choices...)
}

// AddRootField adds a field whose name has been claimed. Every query is core, so a nullable one gains @core.
func (s *Schema) AddRootField(operation ast.Operation, f *Field) {
	if operation == ast.Query && !strings.HasSuffix(f.Type, "!") {
		f.Directives = slices.Insert(f.Directives, 1, Core) // after its source
	}
	s.roots[operation].Fields = append(s.roots[operation].Fields, f)
}

// RootFields counts the fields that have been added to the roots.
func (s *Schema) RootFields() (count int) {
	for _, root := range s.roots {
		count += len(root.Fields)
	}
	return count
}

// Note records something that the schema does not express, once, and returns it.
func (s *Schema) Note(subject, format string, args ...any) string {
	note := naming.OneLine(subject + ": " + fmt.Sprintf(format, args...))
	if !s.noted[note] {
		s.noted[note], s.Notes = true, append(s.Notes, note)
	}
	return note
}

// String prints the roots, the other types by kind, and the notes.
func (s *Schema) String() string {
	var blocks []string
	for _, operation := range Operations {
		root := *s.roots[operation]
		if operation == ast.Query && root.Fields == nil && !root.extends && len(s.taken.RootFields[operation]) == 0 {
			root.Fields = []*Field{{
				Name: "service", Type: "String!", Description: "GraphQL needs a query, and no imported operation is one.",
				Directives: []Directive{Value(jq.Quote(s.Service))},
			}}
		}
		if root.Fields != nil {
			blocks = append(blocks, root.print("\n\n"))
		}
	}
	for _, keywords := range [][]Keyword{{Type, Interface, Union}, {Input}, {Enum}, {Scalar}} {
		for _, def := range s.definitions {
			if slices.Contains(keywords, def.Keyword) {
				blocks = append(blocks, def.print("\n"))
			}
		}
	}
	if s.Notes != nil {
		blocks = append(blocks, "# What the description says and this schema does not:\n# - "+strings.Join(s.Notes, "\n# - "))
	}
	return strings.Join(blocks, "\n\n") + "\n"
}
