// Package redis connects to a Redis server, to the primary that Sentinels name, or to a Cluster.
// Through it gateways share locks, tokens, rate counts and the cache.
package redis

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
)

// timeout bounds a script whose context has no earlier deadline.
const timeout = 5 * time.Second

// Client is a pool of connections, safe for concurrent use.
type Client struct {
	current atomic.Pointer[pool]
	mu      sync.Mutex // held while current is replaced or closed
	closed  bool
}

// pool is a go-redis client, and the address that it was made from.
type pool struct {
	client  goredis.UniversalClient
	address address
}

// New returns a client that connects when first used, or nil when the `redis` setting is "".
func New(setting string) (*Client, error) {
	if setting == "" {
		return nil, nil
	}
	address, err := parseAddress(setting)
	if err != nil {
		return nil, err
	}
	first, err := address.open()
	if err != nil {
		return nil, err
	}
	c := &Client{}
	c.current.Store(first)
	return c, nil
}

// Close closes the connections.
func (c *Client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	return c.current.Load().client.Close()
}

// SilenceLibrary stops go-redis from printing to standard error, where it would break up the
// log. Its failures are returned as errors too. This affects the whole program.
func SilenceLibrary() { logging.Disable() }

// Script is Lua that reads its one key as KEYS[1], and returns an integer. After
// a broken connection it may run twice.
type Script struct{ lua *goredis.Script }

// NewScript returns a script.
func NewScript(lua string) Script { return Script{goredis.NewScript(lua)} }

// Run runs a script by ctx's deadline.
func (c *Client) Run(ctx context.Context, script Script, key string, args ...any) (n int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = c.do(func(client goredis.UniversalClient) (err error) {
		n, err = script.lua.Run(ctx, client, []string{key}, args...).Int64()
		return err
	})
	return n, err
}

// do runs a command, and runs it again on new connections if a single server says that it is the wrong one.
func (c *Client) do(command func(goredis.UniversalClient) error) error {
	used := c.current.Load()
	err := command(used.client)
	if err == nil || used.address.mode != single {
		return err
	}
	next := used.address
	if _, moved := goredis.IsMovedError(err); moved {
		next.mode = cluster
	} else if !goredis.IsReadOnlyError(err) {
		return err
	}
	if err := c.replace(used, next); err != nil {
		return err
	}
	return command(c.current.Load().client)
}

// replace gives up all of a pool's connections. After a failover they all lead
// to the former primary, and go-redis would find that out for each in turn.
func (c *Client) replace(old *pool, next address) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || c.current.Load() != old {
		return nil
	}
	fresh, err := next.open()
	if err == nil {
		c.current.Store(fresh)
		time.AfterFunc(timeout, func() { _ = old.client.Close() }) // once its commands have ended
	}
	return err
}
