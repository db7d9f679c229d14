package store

import (
	"context"
	"encoding/hex"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

// NewRedis returns a client that connects when first used, or nil when url is "".
// It heeds its callers' deadlines, and fails quickly while Redis is away.
func NewRedis(url string) (*redis.Client, error) {
	if url == "" {
		return nil, nil
	}
	options, err := redis.ParseURL(url)
	if err != nil {
		// The parser's message may quote the password.
		return nil, errors.New("`redis` is not a valid URL: write it as redis://[:PASSWORD@]HOST:PORT[/DB], or rediss:// for TLS")
	}
	options.ContextTimeoutEnabled = true
	options.DialerRetries = 1
	if options.MaxRetries == 0 {
		options.MaxRetries = 1 // for a connection that broke while idle
	}
	return redis.NewClient(options), nil
}

// RedisLeases returns the locks and tokens in a Redis server.
func RedisLeases(client *redis.Client) Leases { return redisLeases{client} }

type redisLeases struct{ client *redis.Client }

// Both scripts may safely run twice, as they do when the client repeats a command.
var (
	lockScript = redis.NewScript(`
		local owner = redis.call('GET', KEYS[1])
		if owner and owner ~= ARGV[1] then return 0 end
		redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
		return 1`)
	unlockScript = redis.NewScript(`
		if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
		return redis.call('DEL', KEYS[1])`)
)

func redisKey(kind string, hash []byte) string {
	return "mainstay:" + kind + ":" + hex.EncodeToString(hash)
}

func (r redisLeases) Lock(ctx context.Context, nameHash []byte, owner string, lease time.Duration) (bool, error) {
	return lockScript.Run(ctx, r.client, []string{redisKey("lock", nameHash)}, owner, lease.Milliseconds()).Bool()
}

func (r redisLeases) Unlock(ctx context.Context, nameHash []byte, owner string) error {
	return unlockScript.Run(ctx, r.client, []string{redisKey("lock", nameHash)}, owner).Err()
}

func (r redisLeases) PutToken(ctx context.Context, tokenHash []byte, life time.Duration) error {
	return r.client.Set(ctx, redisKey("token", tokenHash), "", life).Err()
}

func (r redisLeases) HasToken(ctx context.Context, tokenHash []byte) (bool, error) {
	n, err := r.client.Exists(ctx, redisKey("token", tokenHash)).Result()
	return n > 0, err
}
