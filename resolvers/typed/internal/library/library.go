// Package library is a project that uses all that the plugin supports, for tests.
package library

//go:generate go run ../../generate
//go:generate go run ./stock/generate

import (
	"context"
	_ "embed"
	"fmt"
	"strconv"
	"time"

	"github.com/mainstay/mainstay/resolvers/typed"
	"github.com/mainstay/mainstay/resolvers/typed/internal/library/model"
	"github.com/mainstay/mainstay/resolvers/typed/internal/library/resolve"
)

// The two halves of the schema.
var (
	//go:embed library.graphqls
	Schema string
	//go:embed gateway.graphqls
	GatewaySchema string
)

// Library resolves the whole schema.
type Library struct {
	resolve.State
	// Do is the resolver of the fields that tests give their own behaviour.
	Do func(ctx context.Context, arg string) (string, error)
}

// Config returns the resolvers and all the directives.
func (l *Library) Config() Config {
	return Config{
		Resolvers:  l,
		Directives: DirectiveRoot{HasRole: resolve.HasRole, Upper: resolve.Upper, Length: resolve.Length, Ordered: resolve.Ordered},
	}
}

func (l *Library) Query() QueryResolver               { return query{resolve.Query{State: &l.State}, l} }
func (l *Library) Mutation() MutationResolver         { return mutation{resolve.Mutation{State: &l.State}, l} }
func (l *Library) Subscription() SubscriptionResolver { return resolve.Subscription{State: &l.State} }
func (l *Library) Book() BookResolver                 { return resolve.Book{State: &l.State} }
func (l *Library) Author() AuthorResolver             { return author{l: l} }
func (l *Library) Filter() FilterResolver             { return resolve.Filter{} }
func (l *Library) Offer() OfferResolver               { return offer{} }
func (l *Library) Job() JobResolver                   { return job{l} }
func (l *Library) Loan() LoanResolver                 { return loan{} }

func (l *Library) do(ctx context.Context, arg *string) (*string, error) {
	if arg == nil {
		arg = new("")
	}
	result, err := l.Do(ctx, *arg)
	return &result, err
}

type query struct {
	resolve.Query
	l *Library
}

func (q query) Run(ctx context.Context, arg *string) (*string, error)    { return q.l.do(ctx, arg) }
func (q query) Cached(ctx context.Context, arg *string) (*string, error) { return q.l.do(ctx, arg) }
func (q query) Hurried(ctx context.Context) (*string, error)             { return q.l.do(ctx, nil) }
func (q query) Guarded(ctx context.Context) (*string, error)             { return q.l.do(ctx, nil) }

func (query) Fetched(ctx context.Context) ([]*model.Offer, error) {
	return typed.Get[[]*model.Offer](ctx, "store", "/offers", nil)
}

func (query) Jobs(_ context.Context, count int) ([]*model.Job, error) {
	jobs := make([]*model.Job, count)
	for n := range jobs {
		jobs[n] = &model.Job{N: n}
	}
	return jobs, nil
}

type mutation struct {
	resolve.Mutation
	l *Library
}

func (m mutation) Write(ctx context.Context, arg *string) (*string, error) { return m.l.do(ctx, arg) }
func (m mutation) HurriedWrite(ctx context.Context) (*string, error)       { return m.l.do(ctx, nil) }
func (m mutation) QueueLoan(ctx context.Context) (*model.Loan, error)      { return m.Lend(ctx, false) }

func (m mutation) Lend(ctx context.Context, hidden bool) (*model.Loan, error) {
	borrower, err := m.l.Do(ctx, "")
	book, _ := resolve.Query{}.Book(ctx, "1")
	lent := &model.Loan{Item: book, Due: time.Unix(0, 0).UTC(), BorrowerID: borrower}
	if hidden {
		lent.Branch = " at the harbour"
	}
	return lent, err
}

type author struct {
	resolve.Author
	l *Library
}

func (a author) Remembered(ctx context.Context, obj *model.Author) (*string, error) {
	return a.l.do(ctx, new(obj.Confided()))
}

type offer struct{}

func (offer) Summary(_ context.Context, obj *model.Offer) (*string, error) {
	return new(fmt.Sprintf("%s: %s for %d, a %T", obj.OfferID, obj.Label, obj.Euros, obj.Item)), nil
}

type job struct{ l *Library }

func (j job) Result(ctx context.Context, obj *model.Job) (*string, error) {
	return j.l.do(ctx, new(strconv.Itoa(obj.N)))
}
func (j job) Hurried(ctx context.Context, obj *model.Job) (*string, error) { return j.Result(ctx, obj) }

type loan struct{}

func (loan) Borrower(_ context.Context, obj *model.Loan) (*string, error) {
	return new(obj.BorrowerID + obj.Branch), nil
}
