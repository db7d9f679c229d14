package resilience

import (
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/resolvers"
)

// A budget is counted in tokens, of which each call earns one. A retry or a hedge costs
// eleven, not ten, so that with the savings the volume stays within 10%.
const (
	repeatCost     = 11
	startingTokens = 3 * repeatCost
	maxTokens      = 10 * repeatCost
)

// An account that has made freeRepeats in one repeatPeriod must leave reservedTokens
// for others. So must a connection, on top of that, since one account may be everyone behind a proxy.
const (
	freeRepeats    = 3
	repeatPeriod   = 10 * time.Second
	reservedTokens = 3 * repeatCost
)

// budget bounds the volume of retries and hedges. failsafe-go's own bounds only
// how many run at once, which lets a service that fails quickly get them all.
type budget struct {
	tokens atomic.Int32
	// counters holds each client's recent repeats.
	counters *counters
}

func newBudget(counters *counters) *budget {
	b := &budget{counters: counters}
	b.tokens.Store(startingTokens)
	return b
}

func (b *budget) deposit() {
	if b.tokens.Load() < maxTokens {
		b.tokens.Add(1)
	}
}

func (b *budget) canWithdraw(caller *resolvers.Caller) bool {
	needed := int32(repeatCost)
	for _, key := range b.keysOf(caller) {
		if b.counters.get(key) >= freeRepeats {
			needed += reservedTokens
		}
	}
	return b.tokens.Load() >= needed
}

// withdraw may overdraw when calls race, which later deposits make up for.
func (b *budget) withdraw(caller *resolvers.Caller) {
	b.tokens.Add(-repeatCost)
	for _, key := range b.keysOf(caller) {
		b.counters.set(key, b.counters.get(key)+1)
	}
}

// keysOf returns where the repeats of a caller's account and connection are counted. The gateway's own calls have neither.
func (b *budget) keysOf(caller *resolvers.Caller) []uint64 {
	if caller.Connection == "" {
		return nil
	}
	type key struct {
		budget              *budget
		account, connection string
		period              int64
	}
	period := time.Now().UnixNano() / int64(repeatPeriod)
	return []uint64{hash(key{b, caller.Account(), "", period}), hash(key{b, "", caller.Connection, period})}
}

func (b *budget) refund() { b.tokens.Add(min(repeatCost, maxTokens-b.tokens.Load())) }
