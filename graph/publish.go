package graph

import (
	"slices"
	"strconv"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// publisher sends the parts that follow the initial response, in either wire format.
//
// A part is announced when the payload that holds its position leaves, so none
// can come before its parent. A deferred fragment is sent whole, with the fields
// that it shares with earlier parts, as Relay needs.
type publisher struct {
	x       *execution
	r       *renderer
	pending []pendingPart
	ids     int
	// degraded holds every entry of extensions.degraded so far, and listed is how much of that has been sent.
	degraded []byte
	listed   int
	// repeated counts the bytes of it that later payloads have carried.
	repeated int
	// The members of the next payload, each entry after a comma.
	announced, completed []byte
}

// pendingPart is an announced fragment, or else an announced stream.
type pendingPart struct {
	id       int
	fragment *part
	stream   *stream
}

func (p pendingPart) ready() bool {
	if p.stream != nil {
		return p.stream.items[0].waiting == 0
	}
	return p.fragment.waiting == 0
}

// target returns where a pending part applies, and its label.
func (p pendingPart) target() (*node, string) {
	if p.stream != nil {
		return p.stream.list, p.stream.list.field.Stream.Label
	}
	return p.fragment.node, p.fragment.usage.Label
}

// begin announces what follows the initial response, and reports whether anything does.
func (pub *publisher) begin() bool {
	pub.commit(&pub.x.tree.initial)
	if len(pub.pending) == 0 {
		return false
	}
	pub.appendState()
	return true
}

func (pub *publisher) publish(yield func(Payload) bool) {
	r, x := pub.r, pub.x
	for len(pub.pending) > 0 && x.await(func() bool { return slices.ContainsFunc(pub.pending, pendingPart.ready) }) {
		r.sent, r.buf, r.discarded = r.sent+len(r.buf), r.buf[:0], 0
		r.scheduleCheck()
		added, extensions := x.inbox.takeAdditions()
		pub.appendIncremental(added)
		r.appendExtensions(pub.degradedToList(), extensions)
		pub.appendState()
		r.buf = enclose(r.buf, 0, '{', '}')
		if !yield(Payload{JSON: r.buf, Last: len(pub.pending) == 0}) {
			return
		}
	}
}

// degradedToList returns the entries of extensions.degraded for a payload, or nil to leave them out.
//
// Clients merge extensions shallowly, so a payload that adds an entry must repeat all the others.
// To keep a long stream linear, the repeats are held to a third of it, and the last payload has them all.
func (pub *publisher) degradedToList() []byte {
	const freeRepeats = 32 << 10
	isLast := len(pub.pending) == 0
	if len(pub.degraded) == pub.listed || !isLast && pub.repeated+len(pub.degraded) > freeRepeats+pub.r.sent/3 {
		return nil
	}
	pub.listed, pub.repeated = len(pub.degraded), pub.repeated+len(pub.degraded)
	return pub.degraded
}

// appendIncremental renders every pending part that is ready.
func (pub *publisher) appendIncremental(added []value.Value) {
	r := pub.r
	const member = `,"incremental":`
	r.buf = append(r.buf, member...)
	all := pub.pending
	pub.pending = nil
	for _, p := range all {
		if !p.ready() && r.tree.fatal == nil {
			pub.pending = append(pub.pending, p)
			continue
		}
		pub.appendPatch(p, added)
		added = nil
	}
	if len(r.buf) == len(member) {
		r.buf = r.buf[:0]
	} else {
		r.buf = enclose(r.buf, len(member), '[', ']')
	}
}

// appendPatch writes one entry of `incremental`, and completes the part unless it has more to send.
func (pub *publisher) appendPatch(p pendingPart, added []value.Value) {
	r := pub.r
	at, label := p.target()
	r.path, r.losses = at.path(r.path[:0]), r.losses[:0]
	start := len(r.buf)
	r.buf = append(r.buf, ",{"...)
	if pub.v02() {
		r.buf = appendID(r.buf, p.id)
	} else if p.stream != nil {
		r.buf = appendPathAndLabel(r.buf, append(r.path, segment{index: int(p.stream.items[0].node.index)}), label)
	} else {
		r.buf = appendPathAndLabel(r.buf, r.path, label)
	}

	member, render := `,"data":`, pub.fragment
	if p.stream != nil {
		member, render = `,"items":`, pub.items
	}
	r.buf = append(r.buf, member...)
	content := r.mark()
	ok := r.tree.fatal == nil && render(p)
	if !ok {
		r.withdraw(content)
	}
	errors := len(r.buf)
	r.appendErrors(added)
	pub.x.observe(r.losses)
	r.buf = append(r.buf, '}')
	pub.degraded = r.appendDegraded(pub.degraded)

	switch {
	case ok && p.stream != nil && len(p.stream.items) > 0:
		pub.pending = append(pub.pending, p)
	case ok && pub.v02():
		pub.completed = append(appendID(append(pub.completed, ",{"...), p.id), '}')
	case pub.v02():
		// In this format a failure has no patch: its errors go with its completion.
		pub.completed = append(appendID(append(pub.completed, ",{"...), p.id), r.buf[errors:]...)
		r.buf = r.buf[:start]
	}
}

func (pub *publisher) fragment(p pendingPart) bool {
	r, n := pub.r, p.fragment.node
	r.usage = p.fragment.usage
	r.visit(n, sentValue)
	if r.coreFirst(func() *resolvers.Error { return r.object(n.object, n.value, n) }) != nil {
		return false
	}
	pub.commit(p.fragment)
	return true
}

// items renders the items that are ready, in order. One that fails ends the
// stream, in a patch of its own so that those before it arrive.
func (pub *publisher) items(p pendingPart) bool {
	r, s := pub.r, p.stream
	r.usage = s.items[0].usage
	open := len(r.buf)
	for ; len(s.items) > 0 && s.items[0].waiting == 0; s.items = s.items[1:] {
		start := r.mark()
		r.buf = append(r.buf, ',')
		item := func() *resolvers.Error {
			return r.item(s.list.typ, s.list.field, s.list.value, s.list, int(s.items[0].node.index))
		}
		if r.coreFirst(item) != nil {
			if start.buf == open {
				return false
			}
			r.rollBack(start)
			break
		}
		pub.commit(&s.items[0])
	}
	r.buf = enclose(r.buf, open, '[', ']')
	return true
}

// commit records what a part has told the client, and announces the parts that begin inside it.
func (pub *publisher) commit(sent *part) {
	r := pub.r
	for _, v := range r.visits {
		n := v.node
		n.sent = v.sent
		if v.sent != sentValue {
			r.tree.stopWaiting(n)
			continue
		}
		if s := n.streamOf(); s != nil {
			pub.announce(pendingPart{stream: s})
		}
		if n.object == nil {
			continue
		}
		for _, usage := range n.object.Defers {
			if usage.Parent == sent.usage {
				pub.announce(pendingPart{fragment: n.scope.find(usage)})
			}
		}
	}
	r.visits = r.visits[:0]
}

func (pub *publisher) announce(p pendingPart) {
	p.id = pub.ids
	pub.ids++
	pub.pending = append(pub.pending, p)
	if pub.v02() {
		at, label := p.target()
		entry := append(appendID(append(pub.announced, ",{"...), p.id), ',')
		pub.announced = append(appendPathAndLabel(entry, at.path(nil), label), '}')
	}
}

// appendState writes `pending`, `completed` and `hasNext`.
func (pub *publisher) appendState() {
	buf := appendEntries(pub.r.buf, "pending", pub.announced)
	buf = appendEntries(buf, "completed", pub.completed)
	pub.r.buf = strconv.AppendBool(append(buf, `,"hasNext":`...), len(pub.pending) > 0)
	pub.announced, pub.completed = pub.announced[:0], pub.completed[:0]
}

func (pub *publisher) v02() bool { return pub.r.tree.op.request.Delivery == IncrementalV02 }

// appendEntries writes a member that lists entries, each of which begins with a comma.
func appendEntries(dst []byte, name string, entries []byte) []byte {
	if len(entries) == 0 {
		return dst
	}
	dst = append(value.AppendString(append(dst, ','), name), ":["...)
	return append(append(dst, entries[1:]...), ']')
}

func appendID(dst []byte, id int) []byte {
	return append(strconv.AppendInt(append(dst, `"id":"`...), int64(id), 10), '"')
}

func appendPathAndLabel(dst []byte, path []segment, label string) []byte {
	dst = appendPath(dst, path)
	if label != "" {
		dst = value.AppendString(append(dst, `,"label":`...), label)
	}
	return dst
}
