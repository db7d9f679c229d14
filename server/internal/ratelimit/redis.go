package ratelimit

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/redis"
)

const (
	// redisTimeout is the most that a slow Redis adds to a request.
	redisTimeout = 250 * time.Millisecond
	// redisPause is how long Redis is not asked after it has failed.
	redisPause = 2 * time.Second
)

// takeScript is a token bucket kept as one number: the time, in milliseconds by
// Redis's clock, at which it will be full again. It returns the milliseconds to wait.
const takeScript = `
local cost, per = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1000 + time[2] / 1000
local full = math.max(tonumber(redis.call('GET', KEYS[1])) or 0, now)
local wait = full - now + cost - per
if wait > 0 then return math.ceil(wait) end
redis.call('SET', KEYS[1], string.format('%.3f', full + cost), 'PX', math.ceil(full - now + cost))
return 0`

// shared keeps the buckets in Redis, for all gateways together.
type shared struct {
	client *redis.Client
	script redis.Script
	rate   config.Rate
	logger *slog.Logger
	// pausedUntil is when to try Redis again, in Unix nanoseconds.
	pausedUntil atomic.Int64
}

// take is [Limiter.Take]. It reports false when Redis could not say.
func (s *shared) take(ctx context.Context, account string, n int) (time.Duration, bool) {
	now, pausedUntil := time.Now(), s.pausedUntil.Load()
	if now.UnixNano() < pausedUntil {
		return 0, false
	}
	// A client that hangs up must not count as a failure of Redis.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), redisTimeout)
	defer cancel()
	per := s.rate.Per.Seconds() * 1000
	wait, err := s.client.Run(ctx, s.script, "mainstay:rate:"+account, per*float64(n)/float64(s.rate.Requests), per)
	if err != nil {
		if s.pausedUntil.CompareAndSwap(pausedUntil, now.Add(redisPause).UnixNano()) {
			s.logger.WarnContext(ctx, "Redis failed, so this gateway counts rates by itself", "error", err)
		}
		return 0, false
	}
	return time.Duration(wait) * time.Millisecond, true
}
