package expr

import (
	"errors"
	"slices"

	"github.com/itchyny/gojq"

	"github.com/mainstay/mainstay/internal/value"
)

// ErrMissingClaim is the error of an expression from [Expr.RequireClaims].
var ErrMissingClaim = errors.New("the caller lacks a claim that the expression reads")

// RequireClaims returns an expression that is like e, but fails with [ErrMissingClaim]
// when it reads a claim that is null. Null in a request can mean "everyone's".
//
// A claim may still be missing where the expression tests for that: on the left of
// `//`, in a comparison with null, and in the condition of an `if`. e may be nil.
func (e *Expr) RequireClaims() *Expr {
	if e.Uses()&Claims == 0 {
		return e
	}
	// None of these steps can fail, since they succeeded for e.
	query, _ := gojq.Parse(e.source)
	strict := &Expr{source: e.source, copies: e.copies}
	claims, _ := strict.analyse(query)
	for _, t := range claims.required {
		insertCheck(t)
	}
	_ = strict.compile(query)
	return strict
}

// claimReads finds the terms that read a claim, during the analysis of an expression.
type claimReads struct {
	// positions holds $claims and its members at any depth.
	positions map[*Reads]bool
	// tested holds the terms that may be null, and conditions counts the `if` conditions around the current term.
	tested     map[*gojq.Term]bool
	conditions int
	required   []*gojq.Term
}

// allowMissing records that the result of q is tested for null.
func (c *claimReads) allowMissing(q *gojq.Query) {
	switch t := q.Term; {
	case q.Op == gojq.OpAlt:
		c.allowMissing(q.Right)
	case t != nil:
		if c.tested[t] = true; t.Query != nil {
			c.allowMissing(t.Query)
		}
	}
}

// noteTest records the operand that an operator tests for null, if there is one.
func (c *claimReads) noteTest(q *gojq.Query) {
	compares := q.Op == gojq.OpEq || q.Op == gojq.OpNe
	if q.Op == gojq.OpAlt || compares && q.Right.Term != nil && q.Right.Term.Type == gojq.TermTypeNull {
		c.allowMissing(q.Left)
	}
}

// noteTerm records a term that starts at the given position.
func (c *claimReads) noteTerm(t *gojq.Term, start *Reads) {
	if c.positions[start] && c.conditions == 0 && !c.tested[t] {
		c.required = append(c.required, t)
	}
}

// insertCheck turns $claims.a.b[] into ($claims.a.b | _require_claim)[].
func insertCheck(t *gojq.Term) {
	end := slices.IndexFunc(t.SuffixList, func(s *gojq.Suffix) bool { return s.Iter })
	if end < 0 {
		end = len(t.SuffixList)
	}
	path := *t
	path.SuffixList = t.SuffixList[:end]
	check := &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: requireClaim}}
	*t = gojq.Term{
		Type: gojq.TermTypeQuery, SuffixList: t.SuffixList[end:],
		Query: &gojq.Query{Left: &gojq.Query{Term: &path}, Op: gojq.OpPipe, Right: &gojq.Query{Term: check}},
	}
}

// requireClaim names the jq function that passes on any value but null.
const requireClaim = "_require_claim"

// haltForClaim is a halt, because `try` and `?` catch every other error.
var haltForClaim = &gojq.HaltError{} //nolint:errname // gojq's own type, never returned to callers

var withRequireClaim = gojq.WithFunction(requireClaim, 0, 0, func(claim any, _ []any) any {
	if claim == nil {
		return haltForClaim
	}
	return claim
})

// requireClaimDirect is the direct form of the function. It leaves null to gojq.
func requireClaimDirect(claim, _ value.Value) (value.Value, bool) { return claim, !claim.IsNull() }
