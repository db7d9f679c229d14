// Package resolve holds the resolvers of library.graphqls. It knows only gqlgen.
package resolve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/mainstay/mainstay/resolvers/typed/internal/library/model"
)

// State is what the resolvers share.
type State struct {
	Counter model.Counter
	// Batches counts the calls of the batch resolver, and Streams the subscriptions that are open.
	Batches, Streams atomic.Int64
}

// The resolvers of each type.
type (
	Query        struct{ *State }
	Mutation     struct{ *State }
	Subscription struct{ *State }
	Book         struct{ *State }
	Author       struct{ *State }
	Filter       struct{ *State }
)

func books() []*model.Book {
	return []*model.Book{
		{
			Record: &model.Record{ID: 1}, Name: "Tides", Subtitle: new("a \"guide\"\n<é>"), ISBN: "978-1", Format: model.Paper,
			Price: &model.Money{Cents: 1205}, Rating: new(4.5), InPrint: true, Published: time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC),
			Shelf: model.Point{X: 1, Y: 2}, Tags: []string{"sea"}, Awards: []*string{new("gold"), nil},
			Cover: model.Cover{Colour: "blue"}, Cost: 700, AuthorID: "a1",
		},
		{Record: &model.Record{ID: 2}, Name: "Knots", Format: model.Audio, Published: time.Unix(0, 0).UTC(), AuthorID: "a2"},
		{Record: &model.Record{ID: 3}, Format: model.Paper, Published: time.Unix(0, 0).UTC()},
	}
}

// NewAuthor returns an author who has written the first two books.
func NewAuthor(id string) *model.Author {
	author := &model.Author{ID: id, Name: "Author " + id, Greeting: model.Greeting(id), Books: books()[:2], Country: "NO"}
	return author.Confide("secret of " + id)
}

func (Query) Books(context.Context) ([]*model.Book, error) { return books(), nil }

func (Query) Book(_ context.Context, id string) (*model.Book, error) {
	for _, book := range books() {
		if strconv.Itoa(book.ID) == id {
			return book, nil
		}
	}
	return nil, nil
}

func (Query) Items(context.Context) ([]model.Item, error) {
	return []model.Item{books()[0], *books()[1], model.Film{ID: "f", Title: "Fog", Minutes: 90}}, nil
}

func (Query) Search(context.Context) ([]model.Found, error) {
	return []model.Found{NewAuthor("a1"), nil, (*model.Book)(nil), &model.Film{ID: "f"}, books()[0]}, nil
}

func (Query) Shelves(context.Context) ([][]*model.Book, error) {
	return [][]*model.Book{books()[:1], nil, {}, {nil, books()[1]}}, nil
}

func (Query) Vault(context.Context) (*model.Vault, error) { return &model.Vault{Gold: 9}, nil }

func (Query) Settings(context.Context) (map[string]any, error) {
	return map[string]any{"theme": "dark", "width": 80}, nil
}

func (Query) Again(context.Context) (*model.Query, error) {
	return nil, errors.New("gqlgen never calls this")
}

// Describe shows the Go values of its arguments.
func (Query) Describe(_ context.Context, filter *model.Filter, changes map[string]any, ids []string, note *string, role model.Role) (string, error) {
	text, err := json.Marshal([]any{filter, changes, ids, note, role})
	if filter != nil {
		text = fmt.Appendf(text, " tag:%t pages:%t", filter.Tag.IsSet(), filter.Pages != nil)
	}
	return string(text), err
}

func (Query) Scalars(_ context.Context, at *time.Time, m map[string]any, v any, point *model.Point, opaque *string, isbn *model.ISBN, ratio *float64) (map[string]any, error) {
	return map[string]any{"at": at, "map": m, "any": v, "point": point, "opaque": opaque, "isbn": isbn, "ratio": ratio}, nil
}

// Selected returns an author whose name tells what gqlgen's context helpers say.
func (Query) Selected(ctx context.Context, _ *int) (*model.Author, error) {
	operation, field := graphql.GetOperationContext(ctx), graphql.GetFieldContext(ctx)
	graphql.RegisterExtension(ctx, "selected", graphql.CollectAllFields(ctx))
	author := NewAuthor("a9")
	author.Name = fmt.Sprint(operation.Operation.Name, operation.RawQuery, operation.Variables, operation.Headers.Get("Role"),
		field.Object, field.Field.Name, field.Field.Alias, field.IsResolver, *field.Args["limit"].(*int), field.Path(),
		graphql.GetRootFieldContext(ctx).Field.Alias, graphql.FieldRequested(ctx, "books.title"))
	return author, nil
}

func (Query) Fail(ctx context.Context, how string) (*string, error) {
	coded := &gqlerror.Error{Message: "Out of stock.", Extensions: map[string]any{"code": "SOLD_OUT", "left": 0}}
	switch how {
	case "plain":
		return nil, errors.New("password=hunter2")
	case "gqlerror":
		return nil, gqlerror.Errorf("Try again.")
	case "coded":
		return nil, fmt.Errorf("password=hunter2: %w", coded)
	case "list":
		return nil, gqlerror.List{gqlerror.Errorf("First."), gqlerror.Errorf("Second.")}
	case "added":
		graphql.AddError(ctx, coded)
		return nil, nil
	case "addedPlain":
		graphql.AddErrorf(ctx, "password=hunter2")
		return new("partial"), nil
	}
	panic("password=hunter2")
}

func (q Query) FailCore(ctx context.Context, how string) (string, error) {
	_, err := q.Fail(ctx, how)
	return "", err
}

// Count changes a value that it has returned before.
func (m Mutation) Count(context.Context) (*model.Counter, error) {
	m.Counter.N++
	return &m.Counter, nil
}

func (s Subscription) Ticks(ctx context.Context, upTo int) (<-chan *model.Counter, error) {
	if upTo < 0 {
		return nil, gqlerror.Errorf("Count upwards.")
	}
	ticks := make(chan *model.Counter)
	s.Streams.Add(1)
	go func() {
		defer s.Streams.Add(-1)
		defer close(ticks)
		for n := 1; n <= upTo; n++ {
			select {
			case ticks <- &model.Counter{N: n}:
			case <-ctx.Done():
				return
			}
		}
	}()
	return ticks, nil
}

func (Book) Author(_ context.Context, book *model.Book) (*model.Author, error) {
	if book.AuthorID == "" {
		return nil, nil
	}
	return NewAuthor(book.AuthorID), nil
}

// Loans is a batch resolver, which fails for the book with no name alone.
func (b Book) Loans(_ context.Context, books []*model.Book) ([]*int, error) {
	b.Batches.Add(1)
	loans, errs := make([]*int, len(books)), make(graphql.BatchErrorList, len(books))
	for i, book := range books {
		if book == nil { // gqlgen passes on the nulls of a list
			continue
		}
		if loans[i] = new(book.ID * 10); book.Name == "" {
			errs[i] = gqlerror.Errorf("Never lent.")
		}
	}
	if slices.ContainsFunc(errs, func(err error) bool { return err != nil }) {
		return loans, errs
	}
	return loans, nil
}

// Secret reads an unexported field, and the contexts of the fields above it.
func (Author) Secret(ctx context.Context, author *model.Author) (string, error) {
	above := graphql.GetFieldContext(ctx).Parent
	limit, _ := above.Args["limit"].(*int)
	return fmt.Sprint(author.Confided(), above.Result == any(author) || above.Index != nil, limit != nil), nil
}

// Author is the resolver of an input field.
func (Filter) Author(_ context.Context, filter *model.Filter, name *string) error {
	if name != nil {
		filter.AuthorID = "id of " + *name
	}
	return nil
}
