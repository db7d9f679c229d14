package schema

import (
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/route"
)

// Source is one of *HTTP, *GraphQL, *GRPC, *Go, *Result and *Token.
// An expression in it is nil when neither the directive nor its service sets one.
type Source interface{ source() }

// HTTP is @http, with its service's defaults filled in.
type HTTP struct {
	Method     string // upper case
	URL        *route.Template
	Body, Form *expr.Expr
	// Headers gives an object of header names and values.
	Headers               *expr.Expr
	Status, Select, Error *expr.Expr
	NullOn                []int
	ReturnHeaders         []string
}

// GraphQL is @graphql.
type GraphQL struct {
	// Field is the service's root field. It defaults to this field's name.
	Field string
	// Args gives that field's arguments. When it is nil they are this field's own.
	Args *expr.Expr
}

// GRPC is @grpc.
type GRPC struct {
	// Method is "package.Service/Method".
	Method       string
	Body, Select *expr.Expr
	// NullOn holds the HTTP statuses that gRPC's refusals count as.
	NullOn []int
}

// Go is a field that a typed Go resolver fills.
type Go struct{}

// Result is @result: it reads or follows an operation of the mutation field Of.
type Result struct{ Of *Field }

// Token is @token: it issues a one-time token for the mutation field For.
type Token struct{ For *Field }

func (*HTTP) source()    {}
func (*GraphQL) source() {}
func (*GRPC) source()    {}
func (*Go) source()      {}
func (*Result) source()  {}
func (*Token) source()   {}

// RequestExpressions returns the expressions that make the field's request. Some may be nil.
func (f *Field) RequestExpressions() []*expr.Expr {
	switch s := f.Source.(type) {
	case *HTTP:
		all := []*expr.Expr{s.Body, s.Form, s.Headers}
		if s.URL != nil { // nil after a mistake
			for _, hole := range s.URL.Holes() {
				all = append(all, hole.Expr)
			}
		}
		return all
	case *GraphQL:
		return []*expr.Expr{s.Args}
	case *GRPC:
		return []*expr.Expr{s.Body}
	}
	return nil
}

// ReplyExpressions returns the expressions that judge and pick from the field's reply. Some may be nil.
func (f *Field) ReplyExpressions() []*expr.Expr {
	if s, ok := f.Source.(*HTTP); ok {
		return []*expr.Expr{s.Status, s.Select, s.Error}
	}
	return []*expr.Expr{f.Select()}
}

// Select returns the source's `select`, or nil.
func (f *Field) Select() *expr.Expr {
	switch s := f.Source.(type) {
	case *HTTP:
		return s.Select
	case *GRPC:
		return s.Select
	}
	return nil
}

// RequestInputs returns what the expressions that make the field's request read.
func (f *Field) RequestInputs() expr.Inputs { return expr.Uses(f.RequestExpressions()...) }

// Inputs returns what any expression that fills the field reads.
func (f *Field) Inputs() expr.Inputs {
	inputs := f.RequestInputs() | expr.Uses(f.ReplyExpressions()...) | f.Value.Uses()
	if b := f.Batch; b != nil {
		inputs |= expr.Uses(b.Key, b.Match, b.Next)
	}
	return inputs
}
