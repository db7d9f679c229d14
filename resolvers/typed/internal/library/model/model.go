// Package model has a model of each kind that gqlgen can bind.
package model

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/99designs/gqlgen/graphql"
)

// Item is an interface that is written by hand.
type Item interface{ IsItem() }

// Record is embedded through a pointer.
type Record struct{ ID int }

// Book has struct fields and methods of every sort.
type Book struct {
	*Record
	Name      string
	Subtitle  *string
	ISBN      ISBN
	Format    Format
	Price     *Money
	Rating    *float64
	InPrint   bool
	Published time.Time
	Shelf     Point
	Tags      []string
	Awards    []*string
	Cover     Cover
	Cost      int

	// AuthorID is not in the schema.
	AuthorID string
}

// Cover is held by value.
type Cover struct{ Colour string }

// IsItem implements [Item].
func (Book) IsItem() {}

// IsFound puts Book in the union.
func (Book) IsFound() {}

// Blurb is a plain method.
func (b *Book) Blurb() (string, error) {
	if b.Name == "" {
		return "", errors.New("no blurb")
	}
	return "Read " + b.Name, nil
}

// Edition may have no value.
func (b *Book) Edition() (int, bool) { return 2, b.InPrint }

// Excerpt takes an argument.
func (b *Book) Excerpt(words int) string { return strings.TrimSpace(strings.Repeat(b.Name+" ", words)) }

// Path takes a context.
func (b *Book) Path(ctx context.Context) string { return graphql.GetPath(ctx).String() }

// Author has an unexported field.
type Author struct {
	ID       string
	Name     string
	Greeting Greeting
	Books    []*Book
	Country  string

	secret string
}

// IsFound puts Author in the union.
func (*Author) IsFound() {}

// Confide sets what no JSON carries.
func (a *Author) Confide(secret string) *Author {
	a.secret = secret
	return a
}

// Confided returns it.
func (a *Author) Confided() string { return a.secret }

// Filter has each way to tell null from omitted.
type Filter struct {
	Title    *string
	Format   *Format
	MaxPrice *Money
	Tag      graphql.Omittable[*string]
	Pages    **Range
	Or       []Filter
	AuthorID string
}

// Range is an input with a directive.
type Range struct{ From, To int }

// Loan is a mutation's result, with parts that the schema does not name.
type Loan struct {
	Item       Item
	Due        time.Time
	BorrowerID string
	Branch     string `json:"-"`
}

// Query is the model of a field whose type is the root.
type Query struct{}
