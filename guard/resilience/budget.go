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
	// repeats counts those of each account and connection.
	repeats clientCounts
}

func newBudget() *budget {
	b := &budget{repeats: clientCounts{period: repeatPeriod}}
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
	for _, client := range clientsOf(caller) {
		if b.repeats.get(client, time.Now()) >= freeRepeats {
			needed += reservedTokens
		}
	}
	return b.tokens.Load() >= needed
}

// withdraw may overdraw when calls race, which later deposits make up for.
func (b *budget) withdraw(caller *resolvers.Caller) {
	b.tokens.Add(-repeatCost)
	for _, client := range clientsOf(caller) {
		b.repeats.add(client, time.Now())
	}
}

// clientsOf returns hashes of a caller's account and connection. The gateway's own calls have neither.
func clientsOf(caller *resolvers.Caller) []uint64 {
	if caller.Connection == "" {
		return nil
	}
	type client struct{ account, connection string }
	return []uint64{hash(client{account: caller.Account()}), hash(client{connection: caller.Connection})}
}

func (b *budget) refund() { b.tokens.Add(min(repeatCost, maxTokens-b.tokens.Load())) }
