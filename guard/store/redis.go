package store

import (
	"context"
	"encoding/hex"
	"time"

	"github.com/mainstay/mainstay/internal/redis"
)

// RedisLeases returns the locks and tokens in Redis.
func RedisLeases(client *redis.Client) Leases { return redisLeases{client} }

type redisLeases struct{ client *redis.Client }

var (
	lockScript = redis.NewScript(`
		local owner = redis.call('GET', KEYS[1])
		if owner and owner ~= ARGV[1] then return 0 end
		redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
		return 1`)
	unlockScript = redis.NewScript(`
		if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
		return redis.call('DEL', KEYS[1])`)
	putTokenScript = redis.NewScript(`redis.call('SET', KEYS[1], '', 'PX', ARGV[1]) return 1`)
	hasTokenScript = redis.NewScript(`return redis.call('EXISTS', KEYS[1])`)
)

func redisKey(kind string, hash []byte) string {
	return "mainstay:" + kind + ":" + hex.EncodeToString(hash)
}

func (r redisLeases) Lock(ctx context.Context, nameHash []byte, owner string, lease time.Duration) (bool, error) {
	taken, err := r.client.Run(ctx, lockScript, redisKey("lock", nameHash), owner, lease.Milliseconds())
	return taken > 0, err
}

func (r redisLeases) Unlock(ctx context.Context, nameHash []byte, owner string) error {
	_, err := r.client.Run(ctx, unlockScript, redisKey("lock", nameHash), owner)
	return err
}

func (r redisLeases) PutToken(ctx context.Context, tokenHash []byte, life time.Duration) error {
	_, err := r.client.Run(ctx, putTokenScript, redisKey("token", tokenHash), life.Milliseconds())
	return err
}

func (r redisLeases) HasToken(ctx context.Context, tokenHash []byte) (bool, error) {
	n, err := r.client.Run(ctx, hasTokenScript, redisKey("token", tokenHash))
	return n > 0, err
}
