package supergraph

import (
	"errors"
	"fmt"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/mainstay/mainstay/internal/link"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/textfile"
)

// File is a supergraph's file, parsed.
type File struct {
	// Subgraphs have only their names and URLs until [File.Join] is called.
	Subgraphs []*Subgraph

	doc   *ast.SchemaDocument
	path  string
	links []link.Link
	// join is the prefix of the join specification's names.
	join string
	// byEnumValue finds a subgraph by its value of join__Graph.
	byEnumValue map[string]*Subgraph
	problems    problem.List
}

const composeHint = "Compose the subgraphs first, as with `rover supergraph compose`, and name the file that it writes."

// Read parses a supergraph, and checks that the gateway can run all that it links to.
func Read(path string) (*File, problem.List) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, problem.List{{File: path, Message: err.Error(), Hint: "Paths are relative to the settings."}}
	}
	doc, err := parser.ParseSchema(&ast.Source{Name: path, Input: text})
	if err != nil {
		p := problem.Problem{File: path, Message: err.Error(), Hint: "A supergraph is a GraphQL schema. " + composeHint}
		if located, ok := errors.AsType[*gqlerror.Error](err); ok && len(located.Locations) > 0 {
			p.Line, p.Column, p.Message = located.Locations[0].Line, located.Locations[0].Column, located.Message
		}
		return nil, problem.List{p}
	}
	f := &File{doc: doc, path: path, byEnumValue: map[string]*Subgraph{}}
	if f.readLinks(); f.problems == nil {
		f.readSubgraphs()
	}
	if f.problems != nil {
		return nil, f.problems
	}
	return f, nil
}

func (f *File) readSubgraphs() {
	if graphs := f.doc.Definitions.ForName(f.join + "__Graph"); graphs != nil {
		for _, v := range graphs.EnumValues {
			d := v.Directives.ForName(f.join + "__graph")
			s := &Subgraph{Name: argument(d, "name"), URL: argument(d, "url"), Index: len(f.Subgraphs), Types: map[string]*Type{}}
			if s.Name == "" {
				f.fail(v.Position, composeHint, "%s has no @%s__graph to name its subgraph", v.Name, f.join)
			}
			f.Subgraphs, f.byEnumValue[v.Name] = append(f.Subgraphs, s), s
		}
	}
	if f.Subgraphs == nil {
		f.fail(nil, composeHint, "the supergraph names no subgraphs in `enum %s__Graph`", f.join)
	}
}

// fail reports a mistake at a position, which may be nil.
func (f *File) fail(at *ast.Position, hint, format string, args ...any) {
	p := problem.Problem{File: f.path, Message: fmt.Sprintf(format, args...), Hint: hint}
	if at != nil {
		p.Line, p.Column = at.Line, at.Column
	}
	f.problems = append(f.problems, p)
}

// argument returns the text of a directive's argument, or "" if either is missing or it is null.
func argument(d *ast.Directive, name string) string {
	if d == nil {
		return ""
	}
	if arg := d.Arguments.ForName(name); arg != nil && arg.Value.Kind != ast.NullValue {
		return arg.Value.Raw
	}
	return ""
}
