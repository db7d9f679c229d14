package openapi

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

func eachMapping(node *yaml.Node, visit func(*yaml.Node)) {
	if node.Kind == yaml.MappingNode {
		visit(node)
	}
	for _, child := range node.Content {
		eachMapping(child, visit)
	}
}

// keyOrder gives the keys of a mapping as they were written, which kin-openapi's
// maps forget. It finds them by the same keys in sorted order.
type keyOrder map[string][]string

func (o keyOrder) record(tree *yaml.Node) {
	eachMapping(tree, func(mapping *yaml.Node) {
		var keys []string
		for i := 0; i < len(mapping.Content); i += 2 {
			// Among paths, an x- key is an extension and no path.
			if key := mapping.Content[i].Value; !strings.HasPrefix(key, "x-") {
				keys = append(keys, key)
			}
		}
		if id := strings.Join(slices.Sorted(slices.Values(keys)), "\n"); o[id] == nil {
			o[id] = keys
		}
	})
}

// inOrder returns a map's keys as the description wrote them, or else sorted.
func inOrder[V any](o keyOrder, m map[string]V) []string {
	keys := sortedKeys(m)
	if written := o[strings.Join(keys, "\n")]; len(written) == len(keys) {
		return written
	}
	return keys
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
