// Package openapi writes a Mainstay project from a Swagger 2 or OpenAPI 3 description.
//
// It works in stages. load.go reads the description. The analyser reduces each
// JSON Schema to a [shape] that GraphQL can express. The importer turns each
// operation into a root field, and the shapes it reaches into types, with the jq
// that converts between the two. project.go writes the files and checks them.
package openapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/problem"
)

// Options say what to import, and where to.
type Options struct {
	// File is the description, and Dir the project, which may exist already.
	File, Dir string
	// Service names the service in the settings. By default the description's title gives the name.
	Service string
	// Tags and Paths keep only the operations with one of the tags, and beneath one of the paths.
	Tags, Paths []string
	// KeepNames spells fields and arguments as the service does, and not in camelCase.
	KeepNames bool
	// RemoteRefs allows a $ref to be fetched over HTTP.
	RemoteRefs bool
}

// Result says what an import did.
type Result struct {
	Service string
	// Schema and Settings are the paths of the two files. Added is set when the settings were there before.
	Schema, Settings string
	Added            bool
	// Imported counts the root fields, out of the Operations that the filters kept.
	Imported, Operations int
	// Variables lists the environment variables that the settings read.
	Variables []string
	// Notes lists all that the schema leaves out, or says less exactly than the description.
	Notes []string
}

// importer holds the state of one import.
type importer struct {
	*analyser
	service *service
	// taken is the schema of the project that the service joins. It is empty for a new one.
	taken *ast.Schema

	typeNames   names
	roots       map[ast.Operation]*definition
	rootNames   map[ast.Operation]names
	definitions []*definition
	outputs     map[*shape]*definition
	inputs      map[*shape]*definition
	scalars     map[string]string
	converted   map[*shape]bool
	notes       []string
	noted       map[string]bool
}

var serviceName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]*$`)

// Import writes the service's schema, and writes the settings or adds the service
// to them. The project then passes `check`. After an error, no file has changed.
func Import(ctx context.Context, opts Options) (*Result, error) {
	doc, err := load(ctx, opts.File, opts.RemoteRefs)
	if err != nil {
		return nil, problem.List{{File: opts.File, Message: err.Error()}}
	}
	name := cmp.Or(opts.Service, nameService(doc.title(), opts.File))
	if !serviceName.MatchString(name) {
		return nil, fmt.Errorf("%q cannot name a service: start with a letter, and use letters, digits, - and _", name)
	}
	project, err := openProject(opts.Dir, name)
	if err != nil {
		return nil, err
	}
	operations, err := doc.choose(opts.Tags, opts.Paths)
	if err != nil {
		return nil, err
	}

	im := newImporter(doc, name, project.schema, opts.KeepNames)
	result := &Result{Service: name, Operations: len(operations), Schema: project.schemaFile, Settings: project.settingsFile, Added: project.exists}
	for _, op := range operations {
		if err := im.addOperation(op); err != nil {
			im.note(op.String(), "left out, as %v", err)
		} else {
			result.Imported++
		}
	}
	if result.Imported == 0 {
		return nil, errors.New("no operation could be imported:\n  " + strings.Join(im.notes, "\n  "))
	}
	im.finish()
	result.Notes, result.Variables = im.notes, im.service.variables()
	return result, project.write(im.print(filepath.Base(opts.File)), im.service)
}

func newImporter(doc *description, name string, taken *ast.Schema, keepNames bool) *importer {
	im := &importer{
		analyser:  newAnalyser(doc, keepNames),
		taken:     taken,
		typeNames: names{},
		roots:     map[ast.Operation]*definition{},
		rootNames: map[ast.Operation]names{},
		outputs:   map[*shape]*definition{},
		inputs:    map[*shape]*definition{},
		scalars:   map[string]string{},
		converted: map[*shape]bool{},
		noted:     map[string]bool{},
	}
	im.service = im.newService(name)
	for _, reserved := range builtInTypes {
		im.typeNames[reserved] = true
	}
	for existing := range taken.Types {
		im.typeNames[existing] = true
	}
	im.addRoot(ast.Query, "Query", taken.Query)
	im.addRoot(ast.Mutation, "Mutation", taken.Mutation)
	im.addRoot(ast.Subscription, "Subscription", taken.Subscription)
	return im
}

func (im *importer) addRoot(operation ast.Operation, name string, existing *ast.Definition) {
	im.roots[operation], im.rootNames[operation] = &definition{keyword: "type", name: name}, names{}
	if existing != nil {
		im.roots[operation] = &definition{keyword: "extend type", name: existing.Name}
		for _, field := range existing.Fields {
			im.rootNames[operation][field.Name] = true
		}
	}
}

// finish does what needs all the operations.
func (im *importer) finish() {
	for _, def := range im.definitions {
		if def.base != nil {
			def.becomeInterface()
		}
	}
	if query := im.roots[ast.Query]; im.taken.Query == nil && len(query.fields) == 0 {
		query.fields = []*field{{
			name: "service", typ: "String!", description: "GraphQL needs a query, and no imported operation is one.",
			directives: []directive{valueDirective(quote(im.service.name))},
		}}
	}
	for _, name := range sortedKeys(im.doc.Webhooks) {
		im.note("webhook "+name, "left out, as the service sends it; see `webhook` in the settings")
	}
}

// note records something that the schema does not express, once.
func (im *importer) note(subject, format string, args ...any) {
	if text := oneLine(subject + ": " + fmt.Sprintf(format, args...)); !im.noted[text] {
		im.noted[text] = true
		im.notes = append(im.notes, text)
	}
}

// nameService makes a short name from a title such as "Swagger Petstore - OpenAPI 3.0", or else from the file's name.
func nameService(title, file string) string {
	filler := []string{"api", "apis", "rest", "restful", "http", "swagger", "openapi", "open", "oas", "service", "the", "v",
		"definition", "documentation", "docs", "reference", "spec", "specification"}
	for _, text := range []string{title, strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))} {
		kept := slices.DeleteFunc(words(strings.ToLower(text)), func(word string) bool {
			return isDigit(word[0]) || slices.Contains(filler, strings.TrimRight(word, "0123456789"))
		})
		if len(kept) > 0 {
			return strings.Join(kept[:min(len(kept), 2)], "-")
		}
	}
	return "api"
}
