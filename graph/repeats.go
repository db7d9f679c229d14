package graph

import (
	"bytes"
	"hash/maphash"

	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/resolvers"
)

// A federated response repeats its entities: a hundred reviews may name five products. Objects that
// have equal JSON and the same selection lead to the same fetches and the same output, so they
// share their children in the tree, and the bytes that those render to. This shows on the
// `federated-deep` row of scripts/bench.

// bytesPerSubtree is about the size of a subtree with its entry in the map.
const bytesPerSubtree = 128

// subtree is the children that equal objects share.
type subtree struct {
	// first is the object that loaded the children. It is their parent, so only it learns of their failures.
	first *node
	// wanted counts the objects that may still be sent.
	wanted int
	// givenUp is set once nothing waits for the children.
	givenUp bool
	// The object's text in the response, if it lost nothing. It is there until the renderer next discards anything.
	start, end, discarded int
}

type subtreeKey struct {
	selection *plan.Object
	hash      uint64
}

var subtreeSeed = maphash.MakeSeed()

// loadOnce loads an object, or gives it the children of an equal one.
func (t *tree) loadOnce(n *node, selection *plan.Object) {
	if text := t.fingerprint(n, selection); text != nil {
		key := subtreeKey{selection, maphash.Bytes(subtreeSeed, text)}
		s := t.memory.subtreesByKey[key]
		if s != nil && s.wanted > 0 && bytes.Equal(text, s.first.value.Fingerprint()) {
			s.wanted++
			n.subtree, n.object, n.children = s, selection, s.first.children
			return
		}
		if t.allocate(bytesPerSubtree, n.field.Core) == nil {
			n.subtree = t.memory.subtrees.hold(subtree{first: n, wanted: 1})
			t.memory.subtreesByKey.put(key, n.subtree)
		}
	}
	t.loadObject(n, selection)
}

// fingerprint returns nil unless an object has fetches, and gives the same result wherever it is. It may
// not if it is sent in parts, is joined with another subgraph's copy of it, or has resolvers that see their path.
// The input of a @requires is not shared either, since only the cost of its nodes bounds its size.
func (t *tree) fingerprint(n *node, selection *plan.Object) []byte {
	if selection.Hidden == nil || n.typ.Shape.IsHidden() || t.op.request.Delivery != Whole || n.field.Copies != nil || t.op.engine.resolversSeePaths {
		return nil
	}
	return n.value.Fingerprint()
}

// isRepeat reports whether a position has the children of another.
func (n *node) isRepeat() bool { return n.subtree != nil && n.subtree.first != n }

// leaveSubtree notes that a position will not be sent, and reports whether to give up its children now. That is
// when no other needs them, and only once: the paths through nested repeats multiply with each level.
func (n *node) leaveSubtree() (giveUp bool) {
	s := n.subtree
	if s == nil {
		return true
	}
	if !n.leftSubtree {
		n.leftSubtree = true
		s.wanted--
	}
	if s.givenUp || s.wanted > 0 && !s.first.isNulled() {
		return false
	}
	s.givenUp = true
	return true
}

// repeatable renders an object that has a subtree, by copying an equal one if it can.
func (r *renderer) repeatable(s *subtree) *resolvers.Error {
	if s.end > 0 && s.discarded == r.discarded && r.coreOnly == nil && len(r.buf)+s.end-s.start <= r.checkAt {
		r.buf = append(r.buf, r.buf[s.start:s.end]...)
		return nil
	}
	before := r.mark()
	err := r.object(s.first.object, s.first.value, s.first)
	if err == nil && len(r.losses) == before.losses && r.tally == before.tally {
		s.start, s.end, s.discarded = before.buf, len(r.buf), r.discarded
	}
	return err
}
