package expr

import (
	"github.com/mainstay/mainstay/internal/value"
)

type op uint8

const (
	opInput    op = iota // . or a variable
	opConstant           // 1, "a", true, null
	opPipe               // a | b
	opAlt                // a // b
	opAnd                // a and b
	opOr                 // a or b
	opIf                 // if a then b elif c then d else e end
	opApply              // a + b, length, split(b)
	opText               // "a\(b)"
	opList               // [a, b]
	opObject             // {x: a, y: b}
	opMap                // map(select(a) | b)
)

// node is an expression in direct form, which has exactly one result. It is a
// struct and not an interface so that the Env stays on the caller's stack.
type node struct {
	op       op
	input    Inputs
	constant value.Value
	function function
	operands []*node
	names    []string // of an object's members
	steps    []step   // taken from the result
}

// step is .name or .[index].
type step struct {
	name    string
	index   int
	isIndex bool
}

// eval returns the node's result, or false to leave the expression to gojq. With
// true, the result may be a failed value that the expression read.
func (n *node) eval(dot value.Value, env *Env) (v value.Value, ok bool) {
	if n.op == opInput {
		v = env.input(n.input, dot)
	} else if v, ok = n.compute(dot, env); !ok {
		return v, false
	}
	for i := range n.steps {
		switch s, kind := &n.steps[i], v.Kind(); {
		case kind == value.Object && !s.isIndex:
			v = v.Get(s.name)
		case kind == value.List && s.isIndex:
			v = item(v, s.index)
		default:
			return v, kind == value.Null || kind == value.Failed
		}
	}
	return v, true
}

func item(list value.Value, i int) value.Value {
	if i < 0 {
		i += list.Len()
	}
	if i < 0 || i >= list.Len() {
		return value.Value{}
	}
	return list.Index(i)
}

// operand evaluates operand i. A failed value is left to gojq's path, which reports it.
func (n *node) operand(i int, dot value.Value, env *Env) (value.Value, bool) {
	v, ok := n.operands[i].eval(dot, env)
	return v, ok && v.Kind() != value.Failed
}

func (n *node) compute(dot value.Value, env *Env) (value.Value, bool) {
	switch n.op {
	case opConstant:
		return n.constant, true
	case opIf:
		return n.choose(dot, env)
	case opText:
		return n.text(dot, env)
	case opList:
		return n.list(dot, env)
	case opObject:
		return n.object(dot, env)
	case opMap:
		return n.mapItems(dot, env)
	default:
		return n.combine(dot, env)
	}
}

// combine evaluates the operators that have two operands.
func (n *node) combine(dot value.Value, env *Env) (value.Value, bool) {
	left, ok := n.operand(0, dot, env)
	switch {
	case !ok:
		return left, false
	case n.op == opPipe:
		return n.operand(1, left, env)
	case n.op == opAlt && left.Truthy():
		return left, true
	case n.op == opAnd && !left.Truthy(), n.op == opOr && left.Truthy():
		return value.NewBool(n.op == opOr), true
	}
	right, ok := n.operand(1, dot, env)
	switch {
	case !ok, n.op == opAlt:
		return right, ok
	case n.op == opApply:
		if left.IsLarge() {
			if env.watch.start(); env.watch.err != nil {
				return left, false
			}
		}
		return n.function(left, right)
	}
	return value.NewBool(right.Truthy()), true
}

func (n *node) choose(dot value.Value, env *Env) (value.Value, bool) {
	last := len(n.operands) - 1
	for i := 0; i < last; i += 2 {
		if condition, ok := n.operand(i, dot, env); !ok {
			return condition, false
		} else if condition.Truthy() {
			return n.operand(i+1, dot, env)
		}
	}
	return n.operand(last, dot, env)
}

func (n *node) text(dot value.Value, env *Env) (value.Value, bool) {
	text := make([]byte, 0, 64)
	for i := range n.operands {
		part, ok := n.operand(i, dot, env)
		if !ok || part.Kind() >= value.List {
			return part, false
		}
		text = part.AppendText(text)
	}
	return value.NewString(string(text)), true
}

func (n *node) list(dot value.Value, env *Env) (_ value.Value, ok bool) {
	items := make([]value.Value, len(n.operands))
	for i := range items {
		if items[i], ok = n.operand(i, dot, env); !ok {
			return items[i], false
		}
	}
	return value.NewList(items), true
}

func (n *node) object(dot value.Value, env *Env) (value.Value, bool) {
	members := make([]value.Pair, len(n.operands))
	for i, name := range n.names {
		v, ok := n.operand(i, dot, env)
		if !ok {
			return v, false
		}
		if !v.Exists() {
			v = value.NewNull()
		}
		members[i] = value.Pair{Name: name, Value: v}
	}
	return value.NewObject(members...), true
}

// itemSteps is what one item of a map counts as on the [stopwatch].
const itemSteps = 8

// bytesPerItem is about what one item of a map's result takes.
const bytesPerItem = 64

func (n *node) mapItems(dot value.Value, env *Env) (value.Value, bool) {
	items := make([]value.Value, 0, dot.Len())
	env.watch.made += cap(items) * bytesPerItem
	for i := range dot.Len() {
		if env.watch.isOver(itemSteps) {
			return dot, false
		}
		keep, ok := n.operand(0, dot.Index(i), env)
		if ok && keep.Truthy() {
			keep, ok = n.operand(1, dot.Index(i), env)
			items = append(items, keep)
		}
		if !ok {
			return keep, false
		}
	}
	return value.NewList(items), dot.Kind() == value.List
}
