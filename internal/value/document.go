package value

import (
	"bytes"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
)

// document is JSON text with an index of its values.
type document struct {
	json  []byte
	nodes []node
	// wide maps each *node of wideObject members or more to a map[string]*node. Few documents have one.
	wide atomic.Pointer[sync.Map]
	// built is set when json is a [Builder]'s, and so holds only keys and scalars.
	built bool
}

// node is one value. A container's children lie side by side in document.nodes.
type node struct {
	start uint32 // a scalar's first byte, or a container's first child
	size  uint32 // a scalar's bytes, or a container's children
	key   uint32 // a member's opening quote
	tag
}

// tag is a struct of its own because Go keeps one of up to four fields in
// registers, which shows in BenchmarkParse.
type tag struct {
	keySize uint16 // the bytes between a key's quotes, or irregularKey
	kind    Kind
	form    form // of a string
}

// form is how a string is written in a document's text.
type form uint8

const (
	plain   form = iota // in quotes, with no backslash
	escaped             // in quotes, with one
	bare                // as its content alone, which only a [Builder] does
)

const (
	nodeSize = 16
	// irregularKey marks a key that is escaped or too long for node.keySize.
	irregularKey = math.MaxUint16
	// wideObject is the size from which a map finds members faster than a scan.
	wideObject = 128
)

func (d *document) scalar(n *node) []byte { return d.json[n.start : n.start+n.size] }

func (d *document) children(n *node) []node { return d.nodes[n.start : n.start+n.size] }

// member finds an object's member. Of two with one name the last counts, as in
// JavaScript and encoding/json.
func (d *document) member(object *node, name string) *node {
	if object.kind != Object {
		return nil
	}
	if object.size >= wideObject {
		return d.index(object)[name]
	}
	members := d.children(object)
	for i := len(members) - 1; i >= 0; i-- {
		m := &members[i]
		if m.keySize == irregularKey {
			if d.key(m) == name {
				return m
			}
		} else if int(m.keySize) == len(name) && string(d.json[m.key+1:][:len(name)]) == name {
			return m
		}
	}
	return nil
}

func (d *document) index(object *node) map[string]*node {
	if d.wide.Load() == nil {
		d.wide.CompareAndSwap(nil, new(sync.Map))
	}
	known, _ := d.wide.Load().Load(object)
	index, ok := known.(map[string]*node)
	if !ok {
		members := d.children(object)
		index = make(map[string]*node, len(members))
		for i := range members {
			index[d.key(&members[i])] = &members[i]
		}
		d.wide.Load().Store(object, index)
	}
	return index
}

func (d *document) key(member *node) string {
	quoted := d.quotedKey(member)
	if member.keySize == irregularKey {
		return string(unescape(nil, quoted))
	}
	return string(quoted[1 : len(quoted)-1])
}

func (d *document) quotedKey(member *node) []byte {
	start := int(member.key)
	end := start + int(member.keySize) + len(`""`)
	if member.keySize == irregularKey {
		end, _ = scanString(d.json, start)
	}
	return d.json[start:end]
}

// inside returns the text of an object that has members, from its first key up to the brackets that
// end it. It is nil if the object ends in a list's empty item, whose position the index does not hold.
func (d *document) inside(object *node) []byte {
	start, holder, last := d.children(object)[0].key, object, object
	for last.kind >= List && last.size > 0 {
		holder, last = last, &d.children(last)[last.size-1]
	}
	switch {
	case last.kind < List:
		return d.json[start : last.start+last.size]
	case holder.kind == Object:
		afterKey := int(last.key) + len(d.quotedKey(last))
		return d.json[start : afterKey+bytes.IndexAny(d.json[afterKey:], "[{")+1]
	}
	return nil
}

func (d *document) appendJSON(dst []byte, n *node) []byte {
	if n.form == bare {
		return appendUTF8(dst, d.scalar(n))
	}
	if n.kind < List {
		return append(dst, d.scalar(n)...)
	}
	brackets := "[]"
	if n.kind == Object {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	children := d.children(n)
	for i := range children {
		if i > 0 {
			dst = append(dst, ',')
		}
		if n.kind == Object {
			dst = append(append(dst, d.quotedKey(&children[i])...), ':')
		}
		dst = d.appendJSON(dst, &children[i])
	}
	return append(dst, brackets[1])
}

// text returns a string's content.
func (d *document) text(n *node) string {
	var short [256]byte
	return string(d.appendText(short[:0], n))
}

// appendText appends a string's content.
func (d *document) appendText(dst []byte, n *node) []byte {
	switch text := d.scalar(n); n.form {
	case bare:
		return append(dst, text...)
	case escaped:
		return unescape(dst, text)
	default:
		return append(dst, text[1:len(text)-1]...)
	}
}

// unescape appends the content of a JSON string that the parser has accepted.
func unescape(dst, quoted []byte) []byte {
	dst, _ = jsontext.AppendUnquote(slices.Grow(dst, len(quoted)), quoted) // the error only reports a lone surrogate, now U+FFFD
	return dst
}
