package connlimit

import (
	"slices"
	"testing"
	"time"
)

func TestWhoIsClosed(t *testing.T) {
	now := time.Now()
	some := func(n int, peer, account string, state State, age time.Duration) (all []candidate) {
		for range n {
			all = append(all, candidate{&Conn{peer: peer}, usage{state, now.Add(-age), account}})
		}
		return all
	}
	for name, c := range map[string]struct{ spared, closed []candidate }{
		"the address that holds most":           {some(3, "other", "", Idle, time.Hour), some(61, "hog", "", Streaming, 0)},
		"the account that holds most":           {some(10, "proxy", "u1", Streaming, time.Hour), some(54, "proxy", "u2", Streaming, 0)},
		"silent ones before subscriptions":      {some(50, "proxy", "", Streaming, time.Hour), some(14, "proxy", "", Reading, 0)},
		"many streams before a few silent ones": {some(2, "proxy", "", Reading, time.Hour), some(62, "proxy", "", Streaming, 0)},
		"the oldest":                            {some(63, "proxy", "", Idle, 0), some(1, "proxy", "", Idle, time.Second)},
		"a request that has run for long":       {some(63, "proxy", "", Running, time.Second), some(1, "proxy", "", Running, time.Minute)},
		"new requests from another address":     {some(1, "proxy", "", Idle, time.Hour), some(63, "hog", "", Running, 0)},
		"nobody, for more new requests":         {append(some(63, "proxy", "", Running, 0), some(1, "other", "", Idle, time.Hour)...), nil},
	} {
		victim, found := chooseVictim(slices.Concat(c.spared, c.closed), &Conn{peer: "proxy"}, now)
		if found != (c.closed != nil) || found && !slices.Contains(c.closed, victim) {
			t.Errorf("%s: got %+v, %v", name, victim.usage, found)
		}
	}
}
