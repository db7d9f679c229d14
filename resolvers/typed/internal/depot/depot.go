// Package depot is a subgraph with gqlgen's entity resolvers, for tests.
package depot

//go:generate go run ../../generate

// Parcel is a model with a method, and with a field that JSON cannot carry.
type Parcel struct {
	ID    string
	Shelf *Shelf
	Slot  int
	Grams int

	sender string
}

// Shelf is a part of one of a parcel's keys.
type Shelf struct{ Aisle int }

// NewParcel returns a parcel from a sender.
func NewParcel(id, sender string) *Parcel { return &Parcel{ID: id, sender: sender} }

// IsHeavy needs Grams, which another subgraph has.
func (p *Parcel) IsHeavy() bool { return p.Grams > 500 }

// Sender is no field of the schema.
func (p *Parcel) Sender() string { return p.sender }
