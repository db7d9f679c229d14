package upstream

import (
	"io"
	"sync/atomic"
	"time"
)

// Channel is a connection that carries many calls at once, as gRPC's does.
// Like any other it is replaced after maxAge, and closed when its last call ends.
type Channel struct {
	Conn io.Closer

	instance *Instance
	users    atomic.Int32
	timer    *time.Timer
}

// Channel returns the instance's channel, made by open, which must not block.
// The caller must Release it.
func (in *Instance) Channel(open func(*Instance) (io.Closer, error)) (*Channel, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	ch := in.channel
	if ch == nil {
		conn, err := open(in)
		if err != nil {
			return nil, err
		}
		ch = &Channel{Conn: conn, instance: in}
		if !in.closed {
			in.channel, ch.timer = ch, time.AfterFunc(maxAge, ch.Discard)
			ch.users.Add(1) // the instance's own reference
		}
	}
	ch.users.Add(1)
	return ch, nil
}

// Release ends one use of the channel.
func (ch *Channel) Release() {
	if ch.users.Add(-1) == 0 {
		_ = ch.Conn.Close()
	}
}

// Discard makes later calls open another channel.
func (ch *Channel) Discard() {
	in := ch.instance
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.channel == ch {
		in.channel = nil
		ch.timer.Stop()
		go ch.Release() // closing may block
	}
}
