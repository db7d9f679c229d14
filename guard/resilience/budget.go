package resilience

import "sync/atomic"

// A budget is counted in shares, of which each call earns one. A repeat costs
// eleven, not ten, so that with the savings the volume stays within 10%.
const (
	repeatCost     = 11
	startingShares = 3 * repeatCost
	maxShares      = 10 * repeatCost
)

// budget bounds the volume of retries and hedges. failsafe-go's own bounds only
// how many run at once, which lets a service that fails quickly get them all.
type budget struct{ shares atomic.Int32 }

func newBudget() *budget {
	b := &budget{}
	b.shares.Store(startingShares)
	return b
}

func (b *budget) earn() { b.add(1) }

func (b *budget) spend() bool { return b.add(-repeatCost) }

func (b *budget) refund() { b.add(repeatCost) }

func (b *budget) add(n int32) bool {
	for {
		had := b.shares.Load()
		has := min(had+n, maxShares)
		if has < 0 || has == had || b.shares.CompareAndSwap(had, has) {
			return has >= 0
		}
	}
}
