package expr

import (
	"errors"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// Reads says which parts of a value an expression may read. Nobody changes it.
type Reads struct {
	// Whole is set when it may read anything in the value.
	Whole bool
	// Members holds what it reads of the members that it names.
	Members map[string]*Reads
	// Items is what it reads of each item, when it indexes or iterates over the value.
	Items *Reads
}

// During analysis a *Reads stands for a position in an input, and nil for a
// computed value, all of whose ingredients have been marked already.

func (r *Reads) use() {
	if r != nil {
		r.Whole = true
	}
}

func (r *Reads) member(name string) *Reads {
	if r == nil {
		return nil
	}
	if r.Members == nil {
		r.Members = map[string]*Reads{}
	}
	if r.Members[name] == nil {
		r.Members[name] = &Reads{}
	}
	return r.Members[name]
}

func (r *Reads) items() *Reads {
	if r == nil {
		return nil
	}
	if r.Items == nil {
		r.Items = &Reads{}
	}
	return r.Items
}

// analyse fills in what the expression reads.
func (e *Expr) analyse(query *gojq.Query) (claimReads, error) {
	a := analysis{expr: e, claims: claimReads{positions: map[*Reads]bool{&e.reads[Claims.index()]: true}, tested: map[*gojq.Term]bool{}}}
	dot := &e.reads[Dot.index()]
	a.use(query, dot)
	if dot.Whole || dot.Members != nil || dot.Items != nil {
		e.uses |= Dot
	}
	return a.claims, a.err
}

// analysis follows the inputs through a query. Its methods take the position of
// "." and return the position of the result.
type analysis struct {
	expr *Expr
	// defined holds the query's own variables and functions that are in scope, innermost last.
	defined []definition
	claims  claimReads
	err     error
}

// definition is a name, with its position if it is a variable that is bound to one.
type definition struct {
	name string
	at   *Reads
}

func (a *analysis) member(of *Reads, name string) *Reads {
	at := of.member(name)
	if a.claims.positions[of] {
		a.claims.positions[at] = true
	}
	return at
}

// scope returns the function that ends a scope.
func (a *analysis) scope() func() {
	size := len(a.defined)
	return func() { a.defined = a.defined[:size] }
}

func (a *analysis) use(q *gojq.Query, dot *Reads) {
	if q != nil {
		a.query(q, dot).use()
	}
}

func (a *analysis) query(q *gojq.Query, dot *Reads) *Reads {
	defer a.scope()()
	for _, def := range q.FuncDefs {
		a.defined = append(a.defined, definition{name: def.Name})
		end := a.scope()
		for _, arg := range def.Args {
			a.defined = append(a.defined, definition{name: arg}, definition{name: strings.TrimPrefix(arg, "$")})
		}
		a.use(def.Body, nil)
		end()
	}
	switch {
	case q.Term != nil:
		return a.term(q.Term, dot)
	case q.Patterns != nil:
		bound := a.query(q.Left, dot)
		if bound.use(); !a.claims.positions[bound] {
			bound = nil // all of it is read, so only a claim is worth following further
		}
		a.bind(q.Patterns, bound, dot)
		return a.query(q.Right, dot)
	case q.Op == gojq.OpPipe:
		return a.query(q.Right, a.query(q.Left, dot))
	case slices.Contains(updates, q.Op):
		dot.use()
	}
	a.claims.noteTest(q)
	a.use(q.Left, dot)
	a.use(q.Right, dot)
	return nil
}

var updates = []gojq.Operator{
	gojq.OpAssign, gojq.OpModify, gojq.OpUpdateAdd, gojq.OpUpdateSub,
	gojq.OpUpdateMul, gojq.OpUpdateDiv, gojq.OpUpdateMod, gojq.OpUpdateAlt,
}

func (a *analysis) bind(patterns []*gojq.Pattern, bound, dot *Reads) {
	for _, p := range patterns {
		if p == nil {
			continue
		}
		a.defined = append(a.defined, definition{p.Name, bound})
		a.bind(p.Array, nil, dot)
		for _, member := range p.Object {
			a.text(member.KeyString, dot)
			a.use(member.KeyQuery, dot)
			name, isVariable := strings.CutPrefix(member.Key, "$")
			if member.KeyString != nil {
				name = member.KeyString.Str
			}
			at := a.member(bound, name)
			if isVariable {
				a.defined = append(a.defined, definition{member.Key, at})
			}
			a.bind([]*gojq.Pattern{member.Val}, at, dot)
		}
	}
}

func (a *analysis) term(t *gojq.Term, dot *Reads) *Reads {
	at := a.head(t, dot)
	a.claims.noteTerm(t, at)
	for _, suffix := range t.SuffixList {
		if suffix.Iter {
			at = at.items()
		} else if suffix.Index != nil {
			at = a.index(suffix.Index, at, dot)
		}
	}
	return at
}

func (a *analysis) head(t *gojq.Term, dot *Reads) *Reads {
	defer a.scope()()
	switch t.Type {
	case gojq.TermTypeIdentity:
		return dot
	case gojq.TermTypeIndex:
		return a.index(t.Index, dot, dot)
	case gojq.TermTypeFunc:
		return a.call(t.Func, dot)
	case gojq.TermTypeQuery:
		return a.query(t.Query, dot)
	case gojq.TermTypeLabel:
		return a.query(t.Label.Body, dot)
	case gojq.TermTypeObject:
		a.object(t.Object, dot)
	case gojq.TermTypeArray:
		a.use(t.Array.Query, dot)
	case gojq.TermTypeUnary:
		a.term(t.Unary.Term, dot).use()
	case gojq.TermTypeRecurse, gojq.TermTypeFormat, gojq.TermTypeString:
		if t.Str == nil {
			dot.use()
		}
		a.text(t.Str, dot)
	case gojq.TermTypeIf:
		a.choice(branches(t.If), dot)
	case gojq.TermTypeTry:
		a.use(t.Try.Body, dot)
		a.use(t.Try.Catch, nil)
	case gojq.TermTypeReduce:
		a.loop(&gojq.Foreach{Query: t.Reduce.Query, Patterns: t.Reduce.Patterns, Start: t.Reduce.Start, Update: t.Reduce.Update}, dot)
	case gojq.TermTypeForeach:
		a.loop(t.Foreach, dot)
	default: // a constant, or break
	}
	return nil
}

func (a *analysis) choice(branches []*gojq.Query, dot *Reads) {
	for ; len(branches) > 1; branches = branches[2:] {
		a.claims.conditions++
		a.use(branches[0], dot)
		a.claims.conditions--
		a.use(branches[1], dot)
	}
	if branches[0] == identity { // there is no else; the term is shared, so it must get no check
		dot.use()
	} else {
		a.use(branches[0], dot)
	}
}

func (a *analysis) loop(l *gojq.Foreach, dot *Reads) {
	a.use(l.Query, dot)
	a.use(l.Start, dot)
	a.bind(l.Patterns, nil, dot)
	a.use(l.Update, nil)
	a.use(l.Extract, nil)
}

func (a *analysis) index(index *gojq.Index, of, dot *Reads) *Reads {
	if s, constant := compileStep(index); constant && s.isIndex {
		return of.items()
	} else if constant {
		return a.member(of, s.name)
	}
	of.use()
	a.text(index.Str, dot)
	a.use(index.Start, dot)
	a.use(index.End, dot)
	return nil
}

func (a *analysis) text(s *gojq.String, dot *Reads) {
	if s != nil {
		for _, part := range s.Queries {
			a.use(part, dot)
		}
	}
}

func (a *analysis) object(object *gojq.Object, dot *Reads) {
	for _, member := range object.KeyVals {
		a.text(member.KeyString, dot)
		a.use(member.KeyQuery, dot)
		if member.Val == nil { // {a} and {$a} are spelled out, so that the query has a term for a claim's check
			member.Val, member.Key = memberValue(member), strings.TrimPrefix(member.Key, "$")
		}
		if strings.HasPrefix(member.Key, "$") {
			a.call(&gojq.Func{Name: member.Key}, dot).use()
		}
		a.use(member.Val, dot)
	}
}

func (a *analysis) call(f *gojq.Func, dot *Reads) *Reads {
	builtin, variable := true, slices.Index(variables, f.Name)
	var bound *Reads
	for _, d := range a.defined {
		if d.name == f.Name {
			builtin, bound = false, d.at
		}
	}
	switch {
	case builtin && variable >= 0:
		a.expr.uses |= 1 << variable
		return &a.expr.reads[variable]
	case builtin && (f.Name == "env" || f.Name == "$ENV"):
		a.err = errors.New("an expression cannot read the environment; use ${NAME} in the settings")
		return nil
	case strings.HasPrefix(f.Name, "$"), builtin && (f.Name == "now" || f.Name == "empty"):
		return bound
	case builtin && len(f.Args) == 1 && f.Name == "map":
		a.use(f.Args[0], dot.items())
		return nil
	case builtin && len(f.Args) == 1 && f.Name == "select":
		a.use(f.Args[0], dot)
		return dot
	case builtin && len(f.Args) > 0 && (f.Name == "error" || f.Name == "range"):
	default:
		dot.use()
	}
	for _, arg := range f.Args {
		a.use(arg, dot)
	}
	return nil
}
