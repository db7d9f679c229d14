// Package wait lets time pass, for as long as a context lasts.
package wait

import (
	"context"
	"time"
)

// For sleeps for d, and reports whether ctx outlasted that.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Every calls f at each period until ctx ends.
func Every(ctx context.Context, period time.Duration, f func()) {
	for ticks := time.Tick(period); ; f() {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}
