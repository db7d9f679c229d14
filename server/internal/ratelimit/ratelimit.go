// Package ratelimit counts each caller's requests, in this process or in Redis,
// and finds the address of a caller who has no other name.
package ratelimit

import (
	"context"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/memo"
	"github.com/mainstay/mainstay/internal/redis"
)

// maxAccounts bounds the local table. Past it the rarest callers are forgotten, and start afresh.
const maxAccounts = 100_000

// Limiter gives each account a bucket of `requests` tokens, which refills evenly over `per`.
type Limiter struct {
	rate   config.Rate
	local  memo.Table[*rate.Limiter]
	shared *shared // nil without Redis

	key      *expr.Expr // nil without rateLimit.key
	logger   *slog.Logger
	warnings rate.Sometimes
}

// New returns a limiter, which shares its counts through Redis unless client is nil.
func New(limit config.Rate, client *redis.Client, logger *slog.Logger) *Limiter {
	l := &Limiter{rate: limit, local: memo.New(maxAccounts, func(string, *rate.Limiter) int { return 1 })}
	l.logger, l.warnings.Interval = logger, 10*time.Second
	if limit.Key != "" {
		key, _ := expr.Compile(limit.Key, expr.Claims|expr.Headers) // the settings' checks report its mistakes
		l.key = key.RequireClaims()
	}
	if client != nil {
		l.shared = &shared{client: client, script: redis.NewScript(takeScript), rate: limit, logger: logger}
	}
	return l
}

// Take takes n tokens from an account and returns 0, or takes none and returns how
// long to wait. While Redis is down, each gateway counts for itself.
func (l *Limiter) Take(ctx context.Context, account string, n int) time.Duration {
	if l.shared != nil {
		if wait, ok := l.shared.take(ctx, account, n); ok {
			return wait
		}
	}
	bucket, ok := l.local.Get(account)
	if !ok {
		perSecond := rate.Limit(float64(l.rate.Requests) / l.rate.Per.Seconds())
		bucket = l.local.Add(account, rate.NewLimiter(perSecond, l.rate.Requests))
	}
	now := time.Now()
	if bucket.AllowN(now, n) {
		return 0
	}
	missing := float64(n) - bucket.TokensAt(now)
	return max(time.Duration(missing/float64(bucket.Limit())*float64(time.Second)), time.Millisecond)
}
