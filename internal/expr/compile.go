package expr

import (
	"slices"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/mainstay/mainstay/internal/value"
)

// The functions here turn gojq's syntax into direct form. Each returns nil for
// syntax that has none.

// flow holds the operators that decide whether, and on what, their second operand runs.
var flow = map[gojq.Operator]op{gojq.OpPipe: opPipe, gojq.OpAlt: opAlt, gojq.OpAnd: opAnd, gojq.OpOr: opOr}

func compileQuery(q *gojq.Query) *node {
	if q.FuncDefs != nil || q.Patterns != nil {
		return nil
	}
	if q.Term != nil {
		return compileTerm(q.Term)
	}
	if operator, ok := flow[q.Op]; ok {
		return compileOperands(operator, q.Left, q.Right)
	}
	return compileApply(operators[q.Op], q.Left, q.Right)
}

func compileApply(f function, a, b *gojq.Query) *node {
	if f == nil {
		return nil
	}
	n := compileOperands(opApply, a, b)
	if n != nil {
		n.function = f
	}
	return n
}

func compileOperands(operator op, operands ...*gojq.Query) *node {
	n := &node{op: operator}
	for _, operand := range operands {
		n.operands = append(n.operands, compileQuery(operand))
	}
	if slices.Contains(n.operands, nil) {
		return nil
	}
	return n
}

func compileTerm(t *gojq.Term) *node {
	n := compileHead(t)
	for _, suffix := range t.SuffixList {
		s, ok := compileStep(suffix.Index)
		if !ok || n == nil {
			return nil
		}
		n.steps = append(n.steps, s)
	}
	return n
}

func compileHead(t *gojq.Term) *node {
	switch t.Type {
	case gojq.TermTypeIdentity:
		return &node{op: opInput, input: Dot}
	case gojq.TermTypeIndex:
		if s, ok := compileStep(t.Index); ok {
			return &node{op: opInput, input: Dot, steps: []step{s}}
		}
	case gojq.TermTypeNull, gojq.TermTypeTrue, gojq.TermTypeFalse, gojq.TermTypeNumber:
		bare := gojq.Term{Type: t.Type, Number: t.Number}
		if fraction, err := strconv.ParseFloat(t.Number, 64); strings.ContainsAny(t.Number, ".eE") {
			if err != nil {
				return nil
			}
			return &node{op: opConstant, constant: value.FromJQ(fraction)}
		}
		if whole, err := strconv.ParseInt(t.Number, 10, 64); err == nil {
			return &node{op: opConstant, constant: value.NewInt(whole)}
		}
		if constant, err := value.Parse([]byte(bare.String())); err == nil {
			return &node{op: opConstant, constant: constant}
		}
	case gojq.TermTypeString:
		if t.Str.Queries == nil {
			return &node{op: opConstant, constant: value.NewString(t.Str.Str)}
		}
		return compileOperands(opText, t.Str.Queries...)
	case gojq.TermTypeQuery:
		return compileQuery(t.Query)
	case gojq.TermTypeFunc:
		return compileCall(t.Func)
	case gojq.TermTypeIf:
		return compileOperands(opIf, branches(t.If)...)
	case gojq.TermTypeArray:
		return compileArray(t.Array.Query)
	case gojq.TermTypeObject:
		return compileObject(t.Object)
	default:
	}
	return nil
}

func compileCall(f *gojq.Func) *node {
	switch variable := slices.Index(variables, f.Name); {
	case variable >= 0:
		return &node{op: opInput, input: 1 << variable}
	case f.Name == "map" && len(f.Args) == 1:
		return compileMap(f.Args[0])
	case len(f.Args) == 1:
		return compileApply(builtins[f.Name+"/1"], identity, f.Args[0])
	case f.Args != nil:
		return nil
	case f.Name == "tostring":
		return compileOperands(opText, identity)
	}
	return compileApply(builtins[f.Name+"/0"], identity, identity)
}

// compileArray compiles [a, b], and [a[] | f] as a | map(f).
func compileArray(q *gojq.Query) *node {
	if q == nil {
		return &node{op: opList}
	}
	first, rest := cutPipe(q)
	t := first.Term
	if t == nil || first.FuncDefs != nil || len(t.SuffixList) == 0 || !t.SuffixList[len(t.SuffixList)-1].Iter {
		return compileOperands(opList, split(q, gojq.OpComma)...)
	}
	list := *t
	list.SuffixList = t.SuffixList[:len(t.SuffixList)-1]
	if operands := []*node{compileTerm(&list), compileMap(rest)}; !slices.Contains(operands, nil) {
		return &node{op: opPipe, operands: operands}
	}
	return nil
}

// cutPipe returns the two sides of a plain pipe, and else q and ".".
func cutPipe(q *gojq.Query) (first, rest *gojq.Query) {
	if q.Op == gojq.OpPipe && q.Patterns == nil && q.FuncDefs == nil {
		return q.Left, q.Right
	}
	return q, identity
}

// compileMap compiles map(f), map(select(c)) and map(select(c) | f).
func compileMap(body *gojq.Query) *node {
	keep := &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeTrue}}
	first, rest := cutPipe(body)
	if t := first.Term; t != nil && first.FuncDefs == nil && t.SuffixList == nil &&
		t.Func != nil && t.Func.Name == "select" && len(t.Func.Args) == 1 {
		keep, body = t.Func.Args[0], rest
	}
	return compileOperands(opMap, keep, body)
}

func compileObject(object *gojq.Object) *node {
	var names []string
	var values []*gojq.Query
	for _, member := range object.KeyVals {
		name := memberName(member)
		if name == "" || slices.Contains(names, name) {
			return nil
		}
		names, values = append(names, name), append(values, memberValue(member))
	}
	n := compileOperands(opObject, values...)
	if n != nil {
		n.names = names
	}
	return n
}

// compileStep compiles .name, ."name", .["name"] and .[n].
func compileStep(index *gojq.Index) (step, bool) {
	switch {
	case index == nil || index.IsSlice:
		return step{}, false
	case index.Name != "":
		return step{name: index.Name}, true
	case index.Str != nil:
		return step{name: index.Str.Str}, index.Str.Queries == nil
	}
	if t := index.Start.Term; t != nil && t.Type == gojq.TermTypeString && t.SuffixList == nil {
		return compileStep(&gojq.Index{Str: t.Str})
	}
	n, err := strconv.Atoi(index.Start.String())
	return step{index: n, isIndex: true}, err == nil
}

var identity = &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeIdentity}}

// memberName returns the name of an object's member, or "" when it is computed.
func memberName(member *gojq.ObjectKeyVal) string {
	switch {
	case member.KeyString != nil:
		return member.KeyString.Str
	case strings.HasPrefix(member.Key, "$"):
		return ""
	}
	return member.Key
}

// memberValue returns the value of an object's member, spelling out {a} and {$a}.
func memberValue(member *gojq.ObjectKeyVal) *gojq.Query {
	switch {
	case member.Val != nil:
		return member.Val
	case strings.HasPrefix(member.Key, "$"):
		return &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: member.Key}}}
	}
	return &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeIndex, Index: &gojq.Index{Name: member.Key, Str: member.KeyString}}}
}

// branches returns each condition followed by its result, and then the result when none holds.
func branches(choice *gojq.If) []*gojq.Query {
	all := []*gojq.Query{choice.Cond, choice.Then}
	for _, elif := range choice.Elif {
		all = append(all, elif.Cond, elif.Then)
	}
	if choice.Else == nil {
		return append(all, identity)
	}
	return append(all, choice.Else)
}

// split returns the operands of a run of one operator.
func split(q *gojq.Query, operator gojq.Operator) []*gojq.Query {
	switch {
	case q == nil:
		return nil
	case q.Op != operator || q.FuncDefs != nil:
		return []*gojq.Query{q}
	}
	return append(split(q.Left, operator), split(q.Right, operator)...)
}
