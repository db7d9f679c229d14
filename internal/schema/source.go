package schema

import (
	"slices"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/route"
)

// Source is the kind of call that fills a field, with what its directive says. Only
// the code that builds its resolver knows its type. All other code uses these methods.
type Source interface {
	// Describe names the call, as in "GET /products/{.id}". It holds nothing from the settings.
	Describe() string
	Expressions() Expressions
	Capabilities() Capabilities
}

// Expressions are a source's jq. Any of them may be nil.
type Expressions struct {
	// Request holds those that make the request.
	Request []*expr.Expr
	// Status, Select and Error read the reply.
	Status, Select, Error *expr.Expr
}

// Capabilities say what a source may do, for code that treats all sources alike.
type Capabilities struct {
	// ReadsAnything is set when the schema cannot tell which headers, claims and members of the parent it reads.
	ReadsAnything bool
	// MayOverrun is set when it may run on, and keep its input, after its deadline.
	MayOverrun bool
	// ExtendsResponse is set when it may add errors and extensions of its own to the response.
	ExtendsResponse bool
	// NativeValues is set when its values hold more than their JSON, and so cannot be copied as JSON.
	NativeValues bool
	// SendsSelection is set when one request carries the client's selection for all the parents.
	SendsSelection bool
	// MergesFields is set when one request can serve different places in a plan, each parent with its own selection.
	MergesFields bool
	// AnswersLate is set when it does not tell the service its deadline, so a write may still be answered after its timeout.
	AnswersLate bool
	// FollowsLinks is set when it can request a URL that a reply names.
	FollowsLinks bool
	// ReturnsHeaders is set when it passes some of the reply's headers on to the client.
	ReturnsHeaders bool
	// UsesStore is set when the gateway answers from its own store, and calls no service.
	UsesStore bool
}

// HTTP is @http, with its service's defaults filled in.
type HTTP struct {
	Method string // upper case
	URL    *route.Template
	// Body is nil when none is sent, and Encoding is then "".
	Body     *expr.Expr
	Encoding Encoding
	// Headers gives an object of header names and values.
	Headers *expr.Expr
	// TextReply is set by `reply: TEXT`.
	TextReply             bool
	Status, Select, Error *expr.Expr
	NullOn                []int
	ReturnHeaders         []string
}

// Encoding is how a request's body is written. Each is named by its argument of @http.
type Encoding string

// The encodings.
const (
	JSONBody      Encoding = "body"
	FormBody      Encoding = "form"
	MultipartBody Encoding = "multipart"
	TextBody      Encoding = "text"
)

// Describe implements [Source].
func (s *HTTP) Describe() string { return s.Method + " " + s.URL.String() }

// Expressions implements [Source].
func (s *HTTP) Expressions() Expressions {
	request := []*expr.Expr{s.Body, s.Headers}
	if s.URL != nil { // nil after a mistake
		for _, hole := range s.URL.Holes() {
			request = append(request, hole.Expr)
		}
	}
	return Expressions{Request: request, Status: s.Status, Select: s.Select, Error: s.Error}
}

// Capabilities implements [Source].
func (s *HTTP) Capabilities() Capabilities {
	return Capabilities{AnswersLate: true, FollowsLinks: true, ReturnsHeaders: s.ReturnHeaders != nil}
}

// GraphQL is @graphql.
type GraphQL struct {
	// Field is the service's root field. It defaults to this field's name.
	Field string
	// Args gives that field's arguments. When it is nil they are this field's own.
	Args *expr.Expr
	// Types gives the service's type for some of the arguments, which then always travel as variables.
	Types map[string]string
}

// Describe implements [Source].
func (s *GraphQL) Describe() string { return "GraphQL " + s.Field }

// Expressions implements [Source].
func (s *GraphQL) Expressions() Expressions { return Expressions{Request: []*expr.Expr{s.Args}} }

// Capabilities implements [Source].
func (*GraphQL) Capabilities() Capabilities {
	return Capabilities{NativeValues: true, SendsSelection: true, AnswersLate: true}
}

// GRPC is @grpc.
type GRPC struct {
	// Method is "package.Service/Method".
	Method       string
	Body, Select *expr.Expr
	// NullOn holds the HTTP statuses that gRPC's refusals count as.
	NullOn []int
}

// Describe implements [Source].
func (s *GRPC) Describe() string { return "gRPC " + s.Method }

// Expressions implements [Source].
func (s *GRPC) Expressions() Expressions {
	return Expressions{Request: []*expr.Expr{s.Body}, Select: s.Select}
}

// Capabilities implements [Source].
func (*GRPC) Capabilities() Capabilities { return Capabilities{} }

// Go is a typed Go resolver.
type Go struct{ Coordinate string }

// Describe implements [Source].
func (s *Go) Describe() string { return "resolver " + s.Coordinate }

// Expressions implements [Source].
func (*Go) Expressions() Expressions { return Expressions{} }

// Capabilities implements [Source].
func (*Go) Capabilities() Capabilities {
	return Capabilities{ReadsAnything: true, MayOverrun: true, ExtendsResponse: true, NativeValues: true}
}

// Result is @result: it reads or follows an operation of the mutation field Of.
type Result struct {
	fromStore
	Of *Field
}

// Describe implements [Source].
func (s *Result) Describe() string { return "result of " + s.Of.Coordinate }

// Token is @token: it issues a one-time token for the mutation field For.
type Token struct {
	fromStore
	For *Field
}

// Describe implements [Source].
func (s *Token) Describe() string { return "token for " + s.For.Coordinate }

type fromStore struct{}

func (fromStore) Expressions() Expressions   { return Expressions{} }
func (fromStore) Capabilities() Capabilities { return Capabilities{UsesStore: true} }

// Capabilities returns those of the field's source. A field with no source has none.
func (f *Field) Capabilities() Capabilities {
	if f.Source == nil {
		return Capabilities{}
	}
	return f.Source.Capabilities()
}

// Expressions returns those of the field's source. A field with no source has none.
func (f *Field) Expressions() Expressions {
	if f.Source == nil {
		return Expressions{}
	}
	return f.Source.Expressions()
}

// Reply returns the expressions that read the reply.
func (e Expressions) Reply() []*expr.Expr { return []*expr.Expr{e.Status, e.Select, e.Error} }

// All returns every expression.
func (e Expressions) All() []*expr.Expr { return slices.Concat(e.Request, e.Reply()) }

// RequestInputs returns what the expressions that make the field's request read.
func (f *Field) RequestInputs() expr.Inputs { return expr.Uses(f.Expressions().Request...) }

// ReplyExpressions returns those that read a reply to one parent's request. Some may be nil.
func (f *Field) ReplyExpressions() []*expr.Expr {
	if c := f.Connection; c != nil {
		return append(f.Expressions().Reply(), c.Next, c.Total)
	}
	return f.Expressions().Reply()
}

// Inputs returns what any expression that fills the field, or picks its cached answer, reads.
func (f *Field) Inputs() expr.Inputs {
	inputs := f.RequestInputs() | expr.Uses(f.ReplyExpressions()...) | f.Value.Uses()
	if b := f.Batch; b != nil {
		inputs |= expr.Uses(b.Key, b.Match, b.Next)
	}
	if f.Cache != nil {
		inputs |= f.Cache.Tags.Uses()
	}
	return inputs
}

// ParentMembers returns the members of the parent that the field's call depends on, or nil if it may depend on more.
func (f *Field) ParentMembers() (names []string) {
	if f.Inputs()&expr.Parent != 0 {
		return nil
	}
	for _, e := range f.Expressions().Request {
		members, whole := e.Members(expr.Dot)
		if whole {
			return nil
		}
		names = append(names, members...)
	}
	return names
}

// ParentExpressions returns those whose "." is the field's parent. Any of them may be nil.
func (f *Field) ParentExpressions() []*expr.Expr {
	all := append([]*expr.Expr{f.Value}, f.Expressions().Request...)
	if f.Batch != nil {
		all = append(all, f.Batch.Key)
	}
	if f.Cache != nil {
		all = append(all, f.Cache.Tags)
	}
	return all
}

// ParentReads returns what the field's expressions read of its parent.
func (f *Field) ParentReads() (all []*expr.Reads) {
	if f.Capabilities().ReadsAnything {
		return []*expr.Reads{{Whole: true}}
	}
	own := f.ParentExpressions()
	for _, e := range own {
		all = append(all, e.Reads(expr.Dot))
	}
	for _, e := range append(own, f.ReplyExpressions()...) {
		all = append(all, e.Reads(expr.Parent))
	}
	return slices.DeleteFunc(all, func(reads *expr.Reads) bool { return reads == nil })
}
