package graph

import (
	"slices"
	"sync"

	"github.com/mainstay/mainstay/internal/value"
)

// inbox carries completions from calls to their execution. Posting never blocks, so a
// call that ends after its response has left needs nobody to listen.
type inbox struct {
	signal chan struct{}

	mu            sync.Mutex
	posted, taken []completion
	// errors and extensions are what resolvers have added to the response.
	errors     []value.Value
	extensions []value.Pair
}

// completion is a call that has ended, or else one position's value ahead of its call.
type completion struct {
	call  *pendingCall
	node  *node
	value value.Value
}

func (in *inbox) post(c completion) {
	in.mu.Lock()
	in.posted = append(in.posted, c)
	in.mu.Unlock()
	in.wake()
}

func (in *inbox) wake() {
	select {
	case in.signal <- struct{}{}:
	default:
	}
}

// take returns the completions since the last take. They are valid until the next.
func (in *inbox) take() []completion {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.posted, in.taken = in.taken[:0], in.posted
	return in.taken
}

func (in *inbox) report(err value.Value) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.errors = append(in.errors, err)
}

func (in *inbox) extend(key string, v value.Value) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.extensions = slices.DeleteFunc(in.extensions, func(extension value.Pair) bool { return extension.Name == key })
	in.extensions = append(in.extensions, value.Pair{Name: key, Value: v})
}

// takeAdditions returns the errors and extensions that resolvers have added.
func (in *inbox) takeAdditions() (errors []value.Value, extensions []value.Pair) {
	in.mu.Lock()
	defer in.mu.Unlock()
	errors, extensions, in.errors, in.extensions = in.errors, in.extensions, nil, nil
	return errors, extensions
}

// reset drops all that the inbox holds. No call may be in flight.
func (in *inbox) reset() {
	clear(in.posted[:cap(in.posted)])
	clear(in.taken[:cap(in.taken)])
	in.posted, in.taken, in.errors, in.extensions = in.posted[:0], in.taken[:0], nil, nil
}
