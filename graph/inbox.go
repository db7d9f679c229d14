package graph

import (
	"sync"

	"github.com/mainstay/mainstay/internal/value"
)

// inbox carries news from calls to their execution. Posting never blocks, so a
// call that ends after its page has left needs nobody to listen.
type inbox struct {
	signal chan struct{}

	mu     sync.Mutex
	news   []news
	taken  []news
	errors []value.Value // what resolvers added to the response
	extras []value.Pair
}

// news is a flight that has landed, or else one position's value ahead of its flight.
type news struct {
	flight *flight
	node   *node
	value  value.Value
}

func (in *inbox) post(n news) {
	in.mu.Lock()
	in.news = append(in.news, n)
	in.mu.Unlock()
	in.wake()
}

func (in *inbox) wake() {
	select {
	case in.signal <- struct{}{}:
	default:
	}
}

// receive applies all the news that has come.
func (x *execution) receive() {
	in := &x.inbox
	in.mu.Lock()
	in.news, in.taken = in.taken[:0], in.news
	in.mu.Unlock()
	for _, n := range in.taken {
		if n.flight != nil {
			x.land(n.flight)
		} else {
			x.settle(n.node, n.value)
		}
	}
}

// empty drops all that the inbox holds. No call may be out.
func (in *inbox) empty() {
	clear(in.news[:cap(in.news)])
	clear(in.taken[:cap(in.taken)])
	in.news, in.taken, in.errors, in.extras = in.news[:0], in.taken[:0], nil, nil
}

// additions takes the errors and extensions that resolvers have added.
func (in *inbox) additions() (errors []value.Value, extras []value.Pair) {
	in.mu.Lock()
	defer in.mu.Unlock()
	errors, extras, in.errors, in.extras = in.errors, in.extras, nil, nil
	return errors, extras
}
