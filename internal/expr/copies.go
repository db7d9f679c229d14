package expr

import (
	"slices"

	"github.com/itchyny/gojq"
)

// Copy says that the member At of an expression's result is the member From of
// an input, as in {owner: .id}. An empty path stands for the whole value.
type Copy struct {
	At    []string
	Input Inputs
	From  []string
}

// Copies returns the plain paths in an expression that is a path, an object, or a sum of those.
func (e *Expr) Copies() []Copy {
	if e == nil {
		return nil
	}
	return e.copies
}

func findCopies(q *gojq.Query, at []string) []Copy {
	if input, from, ok := compileQuery(q).path(); ok {
		return []Copy{{At: at, Input: input, From: from}}
	}
	switch t := q.Term; {
	case q.FuncDefs != nil:
	case q.Op == gojq.OpAdd && at == nil:
		return append(findCopies(q.Left, at), findCopies(q.Right, at)...)
	case t != nil && t.Object != nil && t.SuffixList == nil:
		var copies []Copy
		for _, member := range t.Object.KeyVals {
			if name := memberName(member); name != "" {
				copies = append(copies, findCopies(memberValue(member), append(slices.Clip(at), name))...)
			}
		}
		return copies
	}
	return nil
}

// Keys reports whether the expression is an object whose keys are all written out, and returns them.
func (e *Expr) Keys() (keys []string, ok bool) {
	q, err := gojq.Parse(e.source)
	if err != nil || q.Term == nil || q.Term.Object == nil || q.Term.SuffixList != nil {
		return nil, false
	}
	for _, member := range q.Term.Object.KeyVals {
		keys = append(keys, memberName(member))
	}
	return keys, !slices.Contains(keys, "")
}

// Path reports whether the expression is nothing but member names after one
// input, as $args.filter.owner is, and returns them.
func (e *Expr) Path() (input Inputs, names []string, ok bool) {
	if e == nil {
		return 0, nil, false
	}
	return e.direct.path()
}

func (n *node) path() (input Inputs, names []string, ok bool) {
	if n == nil || n.op != opInput || slices.ContainsFunc(n.steps, func(s step) bool { return s.isIndex }) {
		return 0, nil, false
	}
	return n.input, n.stepNames(), true
}

func (n *node) stepNames() (names []string) {
	for _, s := range n.steps {
		if !s.isIndex {
			names = append(names, s.name)
		}
	}
	return names
}

// Picks reports whether the result is made of values that lie at one path of ".",
// lists aside, as those of .items[0] and of .edges | map(.node) do.
func (e *Expr) Picks() (names []string, ok bool) {
	if e == nil || e.direct == nil {
		return nil, false
	}
	return e.direct.picks()
}

func (n *node) picks() (names []string, ok bool) {
	switch n.op {
	case opInput:
		ok = n.input == Dot
	case opMap:
		names, ok = n.operands[1].picks()
	case opAlt: // with a constant to stand in, as in .tags // []
		names, ok = n.operands[0].picks()
		ok = ok && n.operands[1].operands == nil && n.operands[1].op != opInput
	case opPipe:
		left, leftOK := n.operands[0].picks()
		right, rightOK := n.operands[1].picks()
		names, ok = slices.Concat(left, right), leftOK && rightOK
	default:
	}
	return append(names, n.stepNames()...), ok
}
