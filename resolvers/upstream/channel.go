package upstream

import (
	"io"
	"sync"
	"time"
)

// Channel is a connection that carries many calls at once, as gRPC's does.
// Like any other it is replaced after maxAge, and closed when its last call ends.
type Channel struct {
	Conn io.Closer

	owner *channels
	users int
	timer *time.Timer
}

// channels holds an instance's current channel.
type channels struct {
	mu      sync.Mutex
	current *Channel
	closed  bool
}

// Channel returns the instance's channel, made by open, which must not block.
// The caller must Release it.
func (in *Instance) Channel(open func(*Instance) (io.Closer, error)) (*Channel, error) {
	all := &in.channels
	all.mu.Lock()
	defer all.mu.Unlock()
	ch := all.current
	if ch == nil {
		conn, err := open(in)
		if err != nil {
			return nil, err
		}
		ch = &Channel{Conn: conn, owner: all}
		if !all.closed {
			all.current, ch.timer = ch, time.AfterFunc(maxAge, ch.Discard)
			ch.users++ // being current counts as a use
		}
	}
	ch.users++
	return ch, nil
}

// Release ends one use of the channel.
func (ch *Channel) Release() {
	ch.owner.mu.Lock()
	ch.users--
	last := ch.users == 0
	ch.owner.mu.Unlock()
	if last {
		_ = ch.Conn.Close()
	}
}

// Discard makes later calls open another channel.
func (ch *Channel) Discard() {
	ch.owner.mu.Lock()
	current := ch.owner.current == ch
	if current {
		ch.owner.current = nil
		ch.timer.Stop()
	}
	ch.owner.mu.Unlock()
	if current {
		ch.Release()
	}
}

func (all *channels) close() {
	all.mu.Lock()
	all.closed = true
	ch := all.current
	all.mu.Unlock()
	if ch != nil {
		ch.Discard()
	}
}
