package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/naming"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/sdl"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/textfile"
)

// schemaFile is one of the project's files. It is only parsed, since an overlay cannot be loaded without the file that it changes.
type schemaFile struct {
	*ast.SchemaDocument
	generated bool
}

// readOthers returns the project's schema, apart from the service's generated file.
func (p *Project) readOthers() (others []schemaFile, _ error) {
	paths, _ := p.config.SchemaFiles() // the file to update may be missing
	if p.config.Supergraph != "" {
		paths = append(paths, p.config.Supergraph)
	}
	for _, path := range paths {
		if isSameFile(path, p.schemaFile) {
			continue
		}
		text, err := textfile.Read(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", problem.ShortPath(path), err)
		}
		doc, err := parser.ParseSchema(&ast.Source{Name: path, Input: text})
		if err != nil {
			return nil, err
		}
		others = append(others, schemaFile{doc, strings.HasPrefix(text, schema.GeneratedMark)})
	}
	return others, nil
}

// taken returns the names that the other files define. In an update, what the user's files
// extend may be the service's own, so of those only a new root field with a source counts.
func (p *Project) taken() sdl.Taken {
	taken := sdl.Taken{
		Types:      map[string]*ast.Definition{},
		RootTypes:  map[ast.Operation]string{ast.Query: "Query", ast.Mutation: "Mutation", ast.Subscription: "Subscription"},
		RootFields: map[ast.Operation]naming.Set{},
	}
	fields := map[string]naming.Set{}
	previous := indexFields(p.previous)
	add := func(def *ast.Definition, mayBeOverlay bool) {
		if fields[def.Name] == nil {
			fields[def.Name] = naming.Set{}
		}
		for _, field := range def.Fields {
			if !mayBeOverlay || hasSource(field) && previous[def.Name][field.Name] == nil {
				fields[def.Name][field.Name] = true
			}
		}
	}
	for _, file := range p.others {
		for _, def := range file.Definitions {
			taken.Types[def.Name] = def
			add(def, false)
		}
		for _, def := range file.Extensions {
			if add(def, p.update && !file.generated); !p.update {
				taken.Types[def.Name] = cmp.Or(taken.Types[def.Name], def)
			}
		}
		for _, block := range slices.Concat(file.Schema, file.SchemaExtension) {
			for _, root := range block.OperationTypes {
				taken.RootTypes[root.Operation] = root.Type
			}
		}
	}
	for operation, name := range taken.RootTypes {
		taken.RootFields[operation] = fields[name]
	}
	return taken
}

func hasSource(field *ast.FieldDefinition) bool {
	return slices.ContainsFunc(field.Directives, func(d *ast.Directive) bool { return schema.IsSourceDirective(d.Name) || d.Name == "goField" })
}

// fieldIndex holds a file's fields, by the name of their type and their own. Every type has an entry.
type fieldIndex map[string]map[string]*ast.FieldDefinition

func indexFields(doc *ast.SchemaDocument) fieldIndex {
	index := fieldIndex{}
	for _, def := range slices.Concat(doc.Definitions, doc.Extensions) {
		index[def.Name] = make(map[string]*ast.FieldDefinition, len(def.Fields))
		for _, field := range def.Fields {
			index[def.Name][field.Name] = field
		}
	}
	return index
}
