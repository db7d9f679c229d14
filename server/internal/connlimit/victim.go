package connlimit

import (
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/mainstay/mainstay/server/internal/ratelimit"
)

const (
	// sampleSize is how many slots a victim is chosen from. Whoever holds many
	// shows in a sample of this size, and its cost does not grow with the limit.
	sampleSize = 64
	// readingGrace is how long a client has to send its request, however fast others connect.
	readingGrace = 50 * time.Millisecond
	// runningGrace is how long a running request is safe from newcomers at its own address. Without
	// it, more requests than slots would close each other and none would finish.
	runningGrace = 2 * time.Second
)

// weight makes connections that have no work under way the first to go.
func (s State) weight() int {
	if s == Running || s == Streaming {
		return 1
	}
	return 8
}

// candidate is a connection as it was when it was sampled.
type candidate struct {
	conn *Conn
	usage
}

// sample needs mu.
func (l *Listener) sample() []candidate {
	sample := make([]candidate, sampleSize)
	for i := range sample {
		c := l.slots[rand.IntN(len(l.slots))].conn
		c.mu.Lock()
		sample[i] = candidate{c, c.usage}
		c.mu.Unlock()
	}
	return sample
}

// chooseVictim picks the connection to close for newcomer, and reports false if newcomer must give way itself.
//
// It looks at the address that holds the most. That may be a load balancer with everyone behind it, so it
// then looks at the largest group there with one account and one state, and takes the oldest of those.
func chooseVictim(sample []candidate, newcomer *Conn, now time.Time) (_ candidate, found bool) {
	peer := oldestOfHeaviest(sample, func(c candidate) string { return c.conn.peer }).conn.peer
	sample = slices.DeleteFunc(sample, func(c candidate) bool {
		return c.conn.peer != peer || peer == newcomer.peer && c.state == Running && now.Sub(c.since) < runningGrace
	})
	if len(sample) == 0 {
		return candidate{}, false
	}
	victim := oldestOfHeaviest(sample, func(c candidate) usage { return usage{state: c.state, account: c.account} })
	return victim, victim.conn != newcomer
}

func oldestOfHeaviest[Group comparable](sample []candidate, groupOf func(candidate) Group) candidate {
	weights := map[Group]int{}
	for _, c := range sample {
		weights[groupOf(c)] += c.state.weight()
	}
	return slices.MaxFunc(sample, func(a, b candidate) int {
		if heavier := weights[groupOf(a)] - weights[groupOf(b)]; heavier != 0 {
			return heavier
		}
		return b.since.Compare(a.since)
	})
}

func peerOf(conn net.Conn) string {
	remote, _ := netip.ParseAddrPort(conn.RemoteAddr().String()) // peers without an address count as one
	return ratelimit.Subscriber(remote.Addr())
}
