// Package openapi imports a REST service from its Swagger 2 or OpenAPI 3 description.
//
// Package spec reads the description. The analyser reduces each JSON Schema to a
// shape that GraphQL can express, and each operation becomes a root field with @http.
package openapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/cli/internal/importer"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/shape"
	"github.com/mainstay/mainstay/cli/internal/importer/openapi/internal/spec"
	"github.com/mainstay/mainstay/internal/problem"
)

// Options say what to import, and where to.
type Options struct {
	importer.Options
	// File is the description.
	File string
	// RemoteRefs allows a $ref to be fetched over HTTP.
	RemoteRefs bool
}

// Import writes the service's schema, and adds the service to the settings unless this is an update.
func Import(ctx context.Context, opts Options) (*importer.Result, error) {
	doc, err := spec.Load(ctx, opts.File, opts.RemoteRefs)
	if err != nil {
		return nil, problem.List{{File: opts.File, Message: err.Error()}}
	}
	project, err := importer.Open(opts.Options, importer.FileSource("openapi", doc.Title, opts.File))
	if err != nil {
		return nil, err
	}
	if err := build(project, doc); err != nil {
		return nil, err
	}
	return project.Write()
}

// builder holds the state of one import.
type builder struct {
	*importer.Project
	*analyser
	types *shape.Writer
	// server is the service's URL, as the description gives it.
	server string
	// file is the input for a file's bytes.
	file *shape.Shape
}

func build(project *importer.Project, doc *spec.Document) error {
	operations, err := choose(project, doc)
	if err != nil {
		return err
	}
	b := &builder{
		Project: project, analyser: newAnalyser(doc, project.Choices.KeepNames),
		types: shape.NewWriter(project.Schema, project.AllowsSnakeCase()), file: newFile(),
	}
	b.chooseServer(doc, operations)
	for _, op := range operations {
		if err := b.addOperation(op); err != nil {
			b.Skip(op, err)
		}
	}
	b.types.Finish()
	b.Service.SnakeCase = b.types.NeedsSnakeCase
	for _, name := range doc.Webhooks {
		b.Schema.Note("webhook "+name, "is not a field, as the service sends it; see `webhook` in the settings")
	}
	return nil
}

// choose returns the operations that the flags keep, in the description's order, with those of one tag together.
func choose(project *importer.Project, doc *spec.Document) ([]*operation, error) {
	var all []*operation
	var knownTags []string
	for _, described := range doc.Operations {
		all = append(all, newOperation(described, doc))
		for _, tag := range described.Tags {
			if !slices.Contains(knownTags, tag) {
				knownTags = append(knownTags, tag)
			}
		}
	}
	if all == nil {
		return nil, errors.New("the description has no operations under `paths`")
	}
	tags, paths := project.Choices.Tags, project.Choices.Paths
	for _, tag := range tags {
		if !slices.ContainsFunc(all, func(op *operation) bool { return op.hasTag(tag) }) {
			return nil, fmt.Errorf("no operation has the tag %q; the tags are: %s", tag, cmp.Or(strings.Join(knownTags, ", "), "none"))
		}
	}
	isTagged := func(op *operation) bool { return len(tags) == 0 || slices.ContainsFunc(tags, op.hasTag) }
	for _, path := range paths {
		if !slices.ContainsFunc(all, func(op *operation) bool { return isTagged(op) && op.isBeneath(path) }) {
			return nil, fmt.Errorf("no chosen operation is at or beneath the path %q", path)
		}
	}
	var group func(*operation) bool
	if len(tags)+len(paths) > 0 {
		group = func(op *operation) bool {
			return isTagged(op) && (len(paths) == 0 || slices.ContainsFunc(paths, op.isBeneath))
		}
	}
	chosen, err := importer.Choose(project, all, group)
	slices.SortStableFunc(chosen, func(a, b *operation) int { return slices.Index(knownTags, a.tag()) - slices.Index(knownTags, b.tag()) })
	return chosen, err
}
