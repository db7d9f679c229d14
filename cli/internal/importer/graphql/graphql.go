// Package graphql imports a GraphQL service from its SDL, from the result of an introspection query, or from its URL.
//
// Each of its root fields becomes one with @graphql, and the types that those reach are copied.
package graphql

import (
	"context"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/mainstay/mainstay/cli/internal/importer"
	"github.com/mainstay/mainstay/cli/internal/introspection"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/textfile"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

// Options say what to import, and where to.
type Options struct {
	importer.Options
	// Sources holds files, or one URL. Headers go with the request to that.
	Sources, Headers []string
}

// maxFile bounds each file. The largest public schemas are a few megabytes.
const maxFile = 128 << 20

// Import writes the service's schema, and adds the service to the settings unless this is an update.
func Import(ctx context.Context, opts Options) (*importer.Result, error) {
	remote, err := importer.ParseRemote(opts.Sources, opts.Headers)
	if err != nil {
		return nil, err
	}
	var described *introspection.Schema
	source := importer.FileSource("graphql", "", opts.Sources...)
	if remote == nil {
		described, err = readFiles(opts.Sources)
	} else {
		source = remote.Source("graphql", "")
		err = remote.Ask(ctx, func(ctx context.Context, service *upstream.Service) (err error) {
			described, err = introspection.Fetch(ctx, service)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	project, err := importer.Open(opts.Options, source)
	if err != nil {
		return nil, err
	}
	project.Locate(remote, "/graphql")
	if err := build(project, described); err != nil {
		return nil, err
	}
	return project.Write()
}

func readFiles(paths []string) (described *introspection.Schema, _ error) {
	all := &ast.SchemaDocument{}
	for _, path := range paths {
		text, err := textfile.ReadUpTo(path, maxFile)
		if err == nil && strings.HasPrefix(strings.TrimSpace(text), "{") && len(paths) == 1 {
			described, err = introspection.FromJSON([]byte(text))
		}
		if err != nil {
			return nil, problem.List{{File: path, Message: err.Error()}}
		} else if described != nil {
			return described, nil
		}
		doc, err := parser.ParseSchema(&ast.Source{Name: path, Input: text})
		if err != nil {
			return nil, problem.List{problem.OfSyntax(path, text, err)}
		}
		all.Merge(doc)
	}
	described, err := introspection.FromSDL(all)
	if err != nil {
		return nil, problem.List{{File: paths[0], Message: err.Error()}}
	}
	return described, nil
}
