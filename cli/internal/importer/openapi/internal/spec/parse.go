package spec

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"

	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/value"
)

// parse reads a file's text. JSON has its own parser, since YAML's refuses some of its escapes and needs several times the memory.
func (s *source) parse(text string) (*node, error) {
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if root, err := (&jsonParser{Decoder: decoder, source: s, text: text, line: 1}).value(); err == nil && root.kind == value.Object {
		return root, nil
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, syntaxError(text, err)
	} else if len(document.Content) == 0 {
		return &node{source: s}, nil
	}
	return s.fromYAML(document.Content[0], map[*yaml.Node]*node{}), nil
}

func syntaxError(text string, err error) error {
	if syntax, ok := errors.AsType[*yaml.LoadError](err); ok {
		if line, hint := problem.YAMLHint(text, syntax.Mark.Line); hint != "" {
			return fmt.Errorf("line %d is neither YAML nor JSON: %s. %s", line, syntax.Message, hint)
		}
	}
	return fmt.Errorf("it is neither YAML nor JSON: %w", err)
}

type jsonParser struct {
	*jsontext.Decoder
	source *source
	text   string
	// line is the number of the line at offset.
	line, offset int
}

func (p *jsonParser) value() (*node, error) {
	token, err := p.ReadToken()
	if err != nil {
		return nil, err
	}
	end := int(p.InputOffset())
	p.line, p.offset = p.line+strings.Count(p.text[p.offset:end], "\n"), end
	n := &node{source: p.source, line: p.line}
	switch token.Kind() {
	case '"':
		n.kind, n.scalar = value.String, token.String()
	case '0':
		n.kind, n.scalar = value.Number, token.String()
	case 't', 'f':
		n.kind, n.scalar = value.Bool, token.String()
	case '[':
		n.kind = value.List
		return n, p.children(n, ']')
	case '{':
		n.kind = value.Object
		return n, p.children(n, '}')
	default:
	}
	return n, nil
}

func (p *jsonParser) children(n *node, end jsontext.Kind) error {
	for p.PeekKind() != end {
		if n.kind == value.Object {
			key, err := p.ReadToken()
			if err != nil {
				return err
			}
			n.keys = append(n.keys, key.String())
		}
		child, err := p.value()
		if err != nil {
			return err
		}
		n.children = append(n.children, child)
	}
	_, err := p.ReadToken()
	return err
}

// fromYAML converts a node. An alias is the very node of its anchor, so a small file cannot make a large tree.
func (s *source) fromYAML(y *yaml.Node, anchors map[*yaml.Node]*node) *node {
	if y.Kind == yaml.AliasNode {
		y = y.Alias
	}
	if known := anchors[y]; known != nil {
		return known
	}
	n := &node{source: s, line: y.Line}
	if y.Anchor != "" {
		anchors[y] = n
	}
	switch tag := y.ShortTag(); {
	case y.Kind == yaml.SequenceNode:
		n.kind = value.List
		for _, item := range y.Content {
			n.children = append(n.children, s.fromYAML(item, anchors))
		}
	case y.Kind == yaml.MappingNode:
		n.kind = value.Object
		var merged []*node
		for pair := range slices.Chunk(y.Content, 2) {
			if child := s.fromYAML(pair[1], anchors); pair[0].ShortTag() == "!!merge" {
				merged = append(merged, child.items()...)
			} else {
				n.keys, n.children = append(n.keys, pair[0].Value), append(n.children, child)
			}
		}
		n.merge(merged)
	case tag == "!!null":
	case tag == "!!bool":
		n.kind, n.scalar = value.Bool, strings.ToLower(y.Value)
	case (tag == "!!int" || tag == "!!float") && jsontext.Value(y.Value).IsValid():
		n.kind, n.scalar = value.Number, y.Value
	default:
		n.kind, n.scalar = value.String, y.Value
	}
	return n
}

// merge adds the members of others that an object lacks, as YAML's "<<" does.
func (n *node) merge(others []*node) {
	if others == nil {
		return
	}
	has := map[string]bool{}
	keys, children := []string(nil), []*node(nil)
	for _, from := range slices.Insert(others, 0, n) {
		for i, key := range from.keys {
			if !has[key] {
				has[key], keys, children = true, append(keys, key), append(children, from.children[i])
			}
		}
	}
	n.keys, n.children = keys, children
}
