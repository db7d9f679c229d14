package value

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"sync"
	"unicode/utf8"
)

// MaxDepth is how deep lists and objects may nest in a document.
const MaxDepth = 1000

// Parse checks that text is one JSON value in UTF-8 and indexes it. The value
// refers to text, which must not change afterwards.
//
// The parser is our own because a page needs a reply checked whole but decoded
// nowhere: BenchmarkParse compares it with decoding through encoding/json.
func Parse(text []byte) (Value, error) {
	if len(text) > math.MaxInt32 {
		return Value{}, errors.New("JSON is larger than 2 GiB")
	}
	if !utf8.Valid(text) {
		return Value{}, errors.New("JSON is not valid UTF-8")
	}
	p, _ := parsers.Get().(*parser)
	*p = parser{json: text, open: p.open[:0], closed: p.closed[:0]}
	defer func() { p.json = nil; parsers.Put(p) }()

	end := p.value(skipSpace(text, 0), 0, node{})
	if end >= 0 {
		if end = skipSpace(text, end); end == len(text) {
			return p.document(text), nil
		}
		end = fault(end)
	}
	switch at := fault(end); {
	case p.tooDeep:
		return Value{}, fmt.Errorf("JSON nests deeper than %d levels", MaxDepth)
	case at >= len(text):
		return Value{}, errors.New("JSON ends too soon")
	default:
		return Value{}, fmt.Errorf("invalid JSON at byte %d", at+1)
	}
}

var parsers = sync.Pool{New: func() any { return new(parser) }}

// parser's functions take the offset of a token and return the offset after it,
// or a negative fault.
type parser struct {
	json    []byte
	open    []node // values whose container has not ended yet
	closed  []node // the children of containers that have
	tooDeep bool
}

// fault turns an offset into a negative result, and back.
func fault(at int) int { return -at - 1 }

// value scans any value and pushes it as n, which carries its key.
func (p *parser) value(at, depth int, n node) int {
	text := p.json
	if at >= len(text) {
		return fault(at)
	}
	var end int
	switch text[at] {
	case '"':
		n.kind = String
		end, n.form = scanString(text, at)
	case '{':
		n.kind = Object
		return p.container(at, depth, n, '}')
	case '[':
		n.kind = List
		return p.container(at, depth, n, ']')
	case 't':
		n.kind, end = Bool, scanWord(text, at, "true")
	case 'f':
		n.kind, end = Bool, scanWord(text, at, "false")
	case 'n':
		n.kind, end = Null, scanWord(text, at, "null")
	default:
		n.kind, end = Number, scanNumber(text, at)
	}
	n.start, n.size = uint32(at), uint32(end-at)
	p.open = append(p.open, n)
	return end
}

func (p *parser) container(at, depth int, n node, closer byte) int {
	if depth == MaxDepth {
		p.tooDeep = true
		return fault(at)
	}
	text, first := p.json, len(p.open)
	at = skipSpace(text, at+1)
	for more := !is(text, at, closer); more; {
		var child node
		if n.kind == Object {
			if !is(text, at, '"') {
				return fault(at)
			}
			end, written := scanString(text, at)
			if end < 0 {
				return end
			}
			child = keyed(at, end, written)
			if at = skipSpace(text, end); !is(text, at, ':') {
				return fault(at)
			}
			at = skipSpace(text, at+1)
		}
		if at = p.value(at, depth+1, child); at < 0 {
			return at
		}
		at = skipSpace(text, at)
		if more = is(text, at, ','); more {
			at = skipSpace(text, at+1)
		} else if !is(text, at, closer) {
			return fault(at)
		}
	}
	p.close(n, first)
	return at + 1
}

// keyed returns a member's node, given where its quoted key lies.
func keyed(start, end int, written form) node {
	if size := end - start - len(`""`); written == plain && size < irregularKey {
		return node{key: uint32(start), tag: tag{keySize: uint16(size)}}
	}
	return node{key: uint32(start), tag: tag{keySize: irregularKey}}
}

// close pushes a container, whose children are the open values from first on.
func (p *parser) close(n node, first int) {
	n.start, n.size = uint32(len(p.closed)), uint32(len(p.open)-first)
	p.closed = append(p.closed, p.open[first:]...)
	p.open = append(p.open[:first], n)
}

// document returns the one value that is still open, as a position in text.
func (p *parser) document(text []byte) Value {
	p.closed = append(p.closed, p.open[0])
	doc := &document{json: text, nodes: indexes.clone(p.closed)}
	return Value{doc: doc, node: &doc.nodes[len(doc.nodes)-1]}
}

func is(text []byte, at int, c byte) bool { return at < len(text) && text[at] == c }

func skipSpace(text []byte, at int) int {
	const spaces = 1<<' ' | 1<<'\n' | 1<<'\t' | 1<<'\r'
	for at < len(text) && text[at] <= ' ' && uint64(spaces)>>text[at]&1 != 0 {
		at++
	}
	return at
}

func scanWord(text []byte, at int, word string) int {
	if end := at + len(word); end <= len(text) && string(text[at:end]) == word {
		return end
	}
	return fault(at)
}

func scanString(text []byte, at int) (end int, written form) {
	for at++; ; written = escaped {
		switch at = skipPlain(text, at); {
		case at >= len(text) || text[at] < ' ':
			return fault(at), plain
		case text[at] == '"':
			return at + 1, written
		}
		if at = scanEscape(text, at); at < 0 {
			return at, plain
		}
	}
}

// skipPlain returns the offset of the next quote, backslash or control character.
// Most of a reply is plain text, so it passes over sixteen bytes at a time.
func skipPlain(text []byte, at int) int {
	for ; at <= len(text)-16; at += 16 {
		words := (*[16]byte)(text[at : at+16])
		if found := specialBytes(binary.LittleEndian.Uint64(words[:8])); found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
		if found := specialBytes(binary.LittleEndian.Uint64(words[8:])); found != 0 {
			return at + 8 + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(text) && text[at] >= ' ' && text[at] != '"' && text[at] != '\\' {
		at++
	}
	return at
}

// specialBytes sets the high bit of the first byte in word that is a quote, a
// backslash or a control character. Bits after that one mean nothing.
func specialBytes(word uint64) uint64 {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	// With bit 1 flipped, the quote comes right after the control characters.
	quotesAndControls, backslashes := (word^ones*2)-ones*(' '+1), (word^ones*'\\')-ones
	return (quotesAndControls | backslashes) &^ word & highs
}

func scanEscape(text []byte, at int) int {
	if at++; at >= len(text) {
		return fault(at)
	}
	switch text[at] {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return at + 1
	case 'u':
		for range 4 {
			if at++; at >= len(text) || (text[at]-'0' > 9 && (text[at]|0x20)-'a' > 5) {
				return fault(at)
			}
		}
		return at + 1
	}
	return fault(at)
}

func scanNumber(text []byte, at int) int {
	if is(text, at, '-') {
		at++
	}
	if is(text, at, '0') {
		at++
	} else if at = scanDigits(text, at); at < 0 {
		return at
	}
	if is(text, at, '.') {
		if at = scanDigits(text, at+1); at < 0 {
			return at
		}
	}
	if is(text, at, 'e') || is(text, at, 'E') {
		if at++; is(text, at, '+') || is(text, at, '-') {
			at++
		}
		return scanDigits(text, at)
	}
	return at
}

func scanDigits(text []byte, start int) int {
	at := start
	for at < len(text) && text[at]-'0' <= 9 {
		at++
	}
	if at == start {
		return fault(at)
	}
	return at
}
