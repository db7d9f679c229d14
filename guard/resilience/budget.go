package resilience

import "sync/atomic"

// A budget is counted in tokens, of which each call earns one. A retry or a hedge costs
// eleven, not ten, so that with the savings the volume stays within 10%.
const (
	repeatCost     = 11
	startingTokens = 3 * repeatCost
	maxTokens      = 10 * repeatCost
)

// budget bounds the volume of retries and hedges. failsafe-go's own bounds only
// how many run at once, which lets a service that fails quickly get them all.
type budget struct{ tokens atomic.Int32 }

func newBudget() *budget {
	b := &budget{}
	b.tokens.Store(startingTokens)
	return b
}

func (b *budget) deposit() {
	if b.tokens.Load() < maxTokens {
		b.tokens.Add(1)
	}
}

func (b *budget) canWithdraw() bool { return b.tokens.Load() >= repeatCost }

// withdraw may overdraw when calls race, which later deposits make up for.
func (b *budget) withdraw() { b.tokens.Add(-repeatCost) }

func (b *budget) refund() { b.tokens.Add(min(repeatCost, maxTokens-b.tokens.Load())) }
