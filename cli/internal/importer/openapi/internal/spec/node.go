package spec

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/internal/value"
)

// node is a value in a file of the description. Its methods take nil, and a value
// of another kind than they expect, for one that is absent.
type node struct {
	kind value.Kind
	// scalar is a string's text, or a number's or a boolean's JSON.
	scalar string
	// keys are an object's, one for each of its children.
	keys     []string
	children []*node
	index    map[string]*node

	source *source
	line   int
}

// indexFrom is the number of keys from which a map is quicker than a search.
const indexFrom = 32

// child returns a member as it is written.
func (n *node) child(key string) *node {
	if n == nil {
		return nil
	}
	if len(n.keys) < indexFrom {
		if i := slices.Index(n.keys, key); i >= 0 {
			return n.children[i]
		}
		return nil
	}
	if n.index == nil {
		n.index = make(map[string]*node, len(n.keys))
		for i, key := range slices.Backward(n.keys) {
			n.index[key] = n.children[i]
		}
	}
	return n.index[key]
}

// get returns a member, or what it refers to.
func (n *node) get(key string) *node {
	member, _ := n.child(key).resolve()
	return member
}

// text returns a member that is a scalar.
func (n *node) text(key string) string {
	if member := n.get(key); member != nil {
		return member.scalar
	}
	return ""
}

func (n *node) flag(key string) bool { return strings.EqualFold(n.text(key), "true") }

func (n *node) is(kind value.Kind) bool { return n != nil && n.kind == kind }

// items returns a list's items. A value that stands alone is a list of one.
func (n *node) items() []*node {
	switch {
	case n == nil || n.kind == value.Null:
		return nil
	case n.kind == value.List:
		return n.children
	}
	return []*node{n}
}

// texts returns those of a list's items that are scalars, and not null.
func (n *node) texts() (texts []string) {
	for _, item := range n.items() {
		if item.kind != value.Null && item.kind < value.List {
			texts = append(texts, item.scalar)
		}
	}
	return texts
}

// members yields an object's members in order. Of two with one key, the first counts.
func (n *node) members() iter.Seq2[string, *node] {
	return func(yield func(string, *node) bool) {
		for i := 0; n != nil && i < len(n.keys); i++ {
			if n.child(n.keys[i]) == n.children[i] && !yield(n.keys[i], n.children[i]) {
				return
			}
		}
	}
}

func (n *node) names() (names []string) {
	for name := range n.members() {
		names = append(names, name)
	}
	return names
}

// constant returns a value that is small enough to quote, or else one that does not exist.
func (n *node) constant() value.Value {
	room := 50
	var convert func(n *node) value.Value
	convert = func(n *node) value.Value {
		if room--; n == nil || room < 0 {
			return value.Value{}
		}
		switch n.kind {
		case value.Null:
			return value.NewNull()
		case value.String:
			return value.NewString(n.scalar)
		case value.List:
			var items []value.Value
			for _, item := range n.children {
				items = append(items, convert(item))
			}
			return value.NewList(items)
		case value.Object:
			var pairs []value.Pair
			for name, member := range n.members() {
				pairs = append(pairs, value.Pair{Name: name, Value: convert(member)})
			}
			return value.NewObject(pairs...)
		default:
			return value.FromJSON([]byte(n.scalar))
		}
	}
	if converted := convert(n); room >= 0 {
		return converted
	}
	return value.Value{}
}

// place names the node's file and line.
func (n *node) place() string { return fmt.Sprintf("%s:%d", n.source.name, n.line) }
