// Package connlimit bounds the file descriptors that clients hold, so that calls to services always find some.
//
// A listener that stopped accepting at its limit would let one client lock the others out with
// connections that do nothing. This one always accepts, and closes another connection to make room.
package connlimit

import (
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/mainstay/mainstay/internal/socket"
	"github.com/mainstay/mainstay/internal/wait"
)

// acceptsPerPoll is how many connections a full listener accepts before it lets others run.
const acceptsPerPoll = 8

// Listener is a [net.Listener] whose connections are [*Conn].
type Listener struct {
	net.Listener
	limit    func() int
	log      *slog.Logger
	warnings rate.Sometimes
	accepted atomic.Uint32

	mu sync.Mutex
	// slots has an entry for each descriptor in use, in no order.
	slots []*slot
}

// slot is one descriptor: a connection's own, or one that it has reserved.
type slot struct {
	conn  *Conn
	index int // in Listener.slots
}

// Listen returns inner with room for as many descriptors as limit returns, which may change.
func Listen(inner net.Listener, limit func() int, log *slog.Logger) *Listener {
	return &Listener{Listener: inner, limit: limit, log: log, warnings: rate.Sometimes{Interval: time.Minute}}
}

// Accept implements [net.Listener]. It turns a connection away only when its own address fills the limit with running requests.
func (l *Listener) Accept() (net.Conn, error) {
	for {
		// A flood of connections keeps this loop from ever waiting, and so Go from waking the requests that do.
		if l.accepted.Add(1)%acceptsPerPoll == 0 && l.isFull() {
			wait.ForPoll()
		}
		inner, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		c := &Conn{Conn: socket.Direct(inner), listener: l, peer: peerOf(inner), usage: usage{state: Reading, since: time.Now()}, slots: map[*slot]struct{}{}}
		if l.acquire(c) != nil {
			return c, nil
		}
		_ = inner.Close() // nothing has been read from it
	}
}

func (l *Listener) isFull() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.slots) >= l.limit()
}

// acquire returns a new slot for c, or nil if no room could be made.
func (l *Listener) acquire(c *Conn) *slot {
	l.mu.Lock()
	defer l.mu.Unlock()
	for mayWait := true; len(l.slots) >= l.limit() && c.slots != nil; {
		victim, found := chooseVictim(l.sample(), c, time.Now())
		l.mu.Unlock()
		l.warnings.Do(l.warn)
		if grace := time.Until(victim.since.Add(readingGrace)); found && mayWait && victim.state == Reading && grace > 0 {
			mayWait = false
			time.Sleep(grace)
		} else if found {
			victim.conn.closeIfStill(victim.usage)
		}
		if l.mu.Lock(); !found {
			return nil
		}
	}
	if c.slots == nil {
		return nil // it has been closed
	}
	s := &slot{conn: c, index: len(l.slots)}
	l.slots, c.slots[s] = append(l.slots, s), struct{}{}
	return s
}

func (l *Listener) warn() {
	l.log.Warn("Clients hold all the file descriptors that they may, so connections are being closed",
		"limit", l.limit(), "hint", "If this is ordinary traffic, raise the process's limit with `ulimit -n`, or add instances.")
}

// remove frees a slot, unless it is free already. It needs mu.
func (l *Listener) remove(s *slot) {
	if _, held := s.conn.slots[s]; !held {
		return
	}
	delete(s.conn.slots, s)
	last := len(l.slots) - 1
	l.slots[s.index], l.slots[last].index = l.slots[last], s.index
	l.slots[last], l.slots = nil, l.slots[:last]
}

// State is what a connection is being used for.
type State uint8

// The states.
const (
	// Reading: its next request has yet to arrive whole.
	Reading State = iota
	// Idle: it is between two requests.
	Idle
	// Running: a query or a mutation is being answered.
	Running
	// Streaming: it is a WebSocket, or carries a subscription.
	Streaming
	closed
)

type usage struct {
	state State
	since time.Time
	// account names the client whose request it carried last, or is "".
	account string
}

// Conn is a connection that may be closed to make room for another. Its own methods
// take a nil Conn for one that no [Listener] has accepted, and that has no limit.
type Conn struct {
	net.Conn
	listener *Listener
	peer     string
	// slots is guarded by the listener's mu, and is nil once the connection is closed.
	slots map[*slot]struct{}

	mu    sync.Mutex
	usage usage
}

// Of returns the Conn that conn is or directly wraps, as TLS does, or else nil.
func Of(conn net.Conn) *Conn {
	c, ok := conn.(*Conn)
	if wrapper, wraps := conn.(interface{ NetConn() net.Conn }); wraps && !ok {
		c, _ = wrapper.NetConn().(*Conn)
	}
	return c
}

// NetConn returns the connection that was accepted.
func (c *Conn) NetConn() net.Conn { return c.Conn }

// Enter records what the connection is used for from now on, and for whom, unless account is "".
// It reports false if the connection has been closed. Its client may then send the request again, so that must not run.
func (c *Conn) Enter(state State, account string) bool {
	if c == nil {
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.usage.state == closed {
		return false
	}
	if c.usage.state, c.usage.since = state, time.Now(); account != "" {
		c.usage.account = account
	}
	return true
}

// Reserve counts one more descriptor against the connection until release is called. It reports false if there is no room.
func (c *Conn) Reserve() (release func(), ok bool) {
	if c == nil {
		return func() {}, true
	}
	s := c.listener.acquire(c)
	return func() {
		c.listener.mu.Lock()
		defer c.listener.mu.Unlock()
		c.listener.remove(s)
	}, s != nil
}

// closeIfStill closes the connection unless its use has changed since it was chosen.
func (c *Conn) closeIfStill(chosen usage) {
	c.mu.Lock()
	unchanged := c.usage == chosen
	if unchanged {
		c.usage.state = closed
	}
	c.mu.Unlock()
	if unchanged {
		_ = c.Close() // its reader gets the error
	}
}

// Close implements [net.Conn].
func (c *Conn) Close() error {
	err := c.Conn.Close()
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	for s := range c.slots {
		c.listener.remove(s)
	}
	c.slots = nil
	return err
}

// CloseWrite lets net/http deliver a refusal to a client that is still sending.
func (c *Conn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}
