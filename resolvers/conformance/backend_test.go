package conformance

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/mainstay/mainstay/resolvers/conformance/gosource"
	"github.com/mainstay/mainstay/resolvers/typed"
)

// condition is how the backend answers.
type condition int32

const (
	healthy condition = iota
	failing
	refusing
	// hanging answers only when the test ends.
	hanging
	// These refuse the access token: always, or for one call.
	revoking
	revokingOnce
)

var (
	errFailing  = errors.New("private detail")
	errRevoked  = errors.New("revoked")
	errRefusing = typed.Errorf(typed.Forbidden, "No.")
)

// backend is the one service that every source fronts. It counts its calls.
type backend struct {
	condition, calls atomic.Int32
	testEnded        <-chan struct{}
}

func (b *backend) becomes(c condition) { b.condition.Store(int32(c)) }

func (b *backend) enter() error {
	c := condition(b.condition.Load())
	switch b.calls.Add(1); c {
	case refusing:
		return errRefusing
	case hanging:
		<-b.testEnded
		return errFailing
	case revoking, revokingOnce:
		b.condition.CompareAndSwap(int32(revokingOnce), int32(healthy))
		return errRevoked
	case failing:
		return errFailing
	default:
		return nil
	}
}

// Find answers in reverse, names each item after the caller, and has no item 404.
func (b *backend) Find(_ context.Context, user string, ids ...string) ([]*gosource.Item, error) {
	items := []*gosource.Item{}
	for _, id := range slices.Backward(ids) {
		if id != "404" {
			items = append(items, &gosource.Item{ID: id, Name: user + id})
		}
	}
	return items, b.enter()
}

// Create numbers the item by the call that made it.
func (b *backend) Create(_ context.Context, name string) (*gosource.Item, error) {
	if err := b.enter(); err != nil {
		return nil, err
	}
	return &gosource.Item{ID: strconv.Itoa(int(b.calls.Load())), Name: name}, nil
}
