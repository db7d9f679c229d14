package value

import (
	"errors"
	"math"
	"unicode/utf8"
)

// Builder makes a document from a format other than JSON, value by value. Strings
// are kept as they are, and escaped only if a page selects them. The zero Builder
// is ready, and so is one whose [Builder.Finish] has returned.
type Builder struct {
	parser
	// next carries the key of the value that follows.
	next node
	err  error
}

// ErrText is a [Builder]'s error for a string that is not UTF-8.
var ErrText = errors.New("a string is not valid UTF-8")

// Key names the next value, which must be an object's member. quoted is a JSON string.
func (b *Builder) Key(quoted []byte) {
	start := len(b.json)
	b.json = append(b.json, quoted...)
	end, written := scanString(b.json, start)
	if b.next = keyed(start, end, written); end != len(b.json) || quoted[0] != '"' {
		b.err = errors.New("a key is not a JSON string")
	}
}

// String adds a string, given its content.
func (b *Builder) String(content []byte) {
	if !utf8.Valid(content) {
		b.err = ErrText
	}
	n := b.next
	n.kind, n.form, n.start, n.size = String, bare, uint32(len(b.json)), uint32(len(content))
	b.json, b.open = append(b.json, content...), append(b.open, n)
}

// JSON adds any value, given as JSON in UTF-8 with no space around it.
func (b *Builder) JSON(text []byte) {
	start := len(b.json)
	if b.json = append(b.json, text...); b.value(start, 0, b.next) != len(b.json) {
		b.err = errors.New("a value is not JSON")
	}
}

// Container is a list or an object that has begun.
type Container struct {
	node  node
	first int
}

// Begin starts a [List] or an [Object], which holds all that is added until [Builder.End].
func (b *Builder) Begin(kind Kind) Container {
	n := b.next
	n.kind = kind
	return Container{n, len(b.open)}
}

// End ends the container that began last.
func (b *Builder) End(c Container) { b.close(c.node, c.first) }

// Size returns about how long the document would be as JSON.
func (b *Builder) Size() int { return len(b.json) + 2*(len(b.open)+len(b.closed)) }

// Finish returns the one value that was added outside any container.
func (b *Builder) Finish() (v Value, err error) {
	switch {
	case b.err != nil:
		err = b.err
	case len(b.open) != 1 || b.Size() > math.MaxInt32:
		err = errors.New("the document is not one value of less than 2 GiB")
	default:
		v = b.document(Copy(b.json))
		v.doc.built = true
	}
	*b = Builder{parser: parser{json: b.json[:0], open: b.open[:0], closed: b.closed[:0]}}
	return v, err
}
