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
