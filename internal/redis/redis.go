// Package redis runs the small scripts through which gateways share locks,
// tokens and rate counts. Each touches one key and answers with an integer.
package redis

import (
	"context"
	"errors"
	"net/url"
	"time"

	redigo "github.com/gomodule/redigo/redis"
)

const (
	maxConnections = 64
	// timeout bounds a script whose context has no earlier deadline.
	timeout = 5 * time.Second
)

// Client is a pool of connections, safe for concurrent use.
type Client struct {
	pool *redigo.Pool
}

// New returns a client that connects when first used, or nil when address is "".
func New(address string) (*Client, error) {
	if address == "" {
		return nil, nil
	}
	parsed, err := url.Parse(address)
	if err != nil {
		// The parser's message may quote the password.
		return nil, errors.New("`redis` is not a valid URL: write it as redis://[:PASSWORD@]HOST:PORT[/DB], or rediss:// for TLS")
	}
	dial := func(ctx context.Context) (redigo.Conn, error) {
		if parsed.Scheme == "unix" {
			password, _ := parsed.User.Password()
			return redigo.DialContext(ctx, "unix", parsed.Path, redigo.DialUsername(parsed.User.Username()), redigo.DialPassword(password))
		}
		return redigo.DialURLContext(ctx, address, redigo.DialReadTimeout(timeout))
	}
	// A connection that has lain idle may have outlived its server.
	alive := func(ctx context.Context, conn redigo.Conn, used time.Time) (err error) {
		if time.Since(used) > 100*time.Millisecond {
			_, err = redigo.DoContext(conn, ctx, "PING")
		}
		return err
	}
	return &Client{&redigo.Pool{
		DialContext:         dial,
		TestOnBorrowContext: alive,
		MaxActive:           maxConnections,
		MaxIdle:             maxConnections,
		Wait:                true,
		IdleTimeout:         time.Minute,
	}}, nil
}

// Close closes the connections.
func (c *Client) Close() error { return c.pool.Close() }

// Script is Lua that reads its key as KEYS[1].
type Script struct{ lua *redigo.Script }

// NewScript returns a script.
func NewScript(lua string) Script { return Script{redigo.NewScript(1, lua)} }

// Run runs a script by ctx's deadline.
func (c *Client) Run(ctx context.Context, script Script, key string, args ...any) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := c.pool.GetContext(ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	return redigo.Int64(script.lua.DoContext(ctx, conn, append([]any{key}, args...)...))
}
