package config

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v4"
)

// WithChanges merges more settings, which are a part of another file, over the project's. Mappings
// are merged key by key, and any other value replaces the project's. A null restores the default.
func WithChanges(file, text string) Option {
	return func(l *loader) { l.changes = &changes{file: file, text: text, nodes: map[*yaml.Node]bool{}} }
}

type changes struct {
	file, text string
	// nodes holds those that were read from text.
	nodes map[*yaml.Node]bool
}

// applyChanges returns the project's root with the changes. root may be nil.
func (l *loader) applyChanges(root *yaml.Node) *yaml.Node {
	if l.changes == nil {
		return root
	}
	over, problems := parseText(l.changes.file, l.changes.text)
	if l.problems = append(l.problems, problems...); over == nil {
		return root
	}
	l.changes.note(over)
	if over.Kind != yaml.MappingNode {
		l.mark("", over)
	}
	return merge(root, over)
}

func (c *changes) note(node *yaml.Node) {
	c.nodes[node] = true
	for _, child := range node.Content {
		c.note(child)
	}
}

// merge changes neither node, since an alias may share base.
func merge(base, over *yaml.Node) *yaml.Node {
	if base != nil {
		base = cmp.Or(base.Alias, base)
	}
	if base == nil || base.Kind != yaml.MappingNode || over.Kind != yaml.MappingNode {
		return over
	}
	merged := *base
	merged.Content = slices.Clone(base.Content)
	for entry := range slices.Chunk(over.Content, 2) {
		at := 0
		for at < len(base.Content) && base.Content[at].Value != entry[0].Value {
			at += 2
		}
		if at < len(base.Content) {
			merged.Content[at], merged.Content[at+1] = entry[0], merge(base.Content[at+1], entry[1])
		} else {
			merged.Content = append(merged.Content, entry...)
		}
	}
	return &merged
}
