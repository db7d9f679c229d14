package redis

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// The defaults for what a URL does not set.
const (
	poolSize    = 64
	bufferSize  = 4 << 10 // go-redis's own would take 4 MB for a full pool
	dialTimeout = 2 * time.Second
	// slotsLife is how long a Cluster's map of slots is used, in case a node has gone without a word.
	slotsLife = 2 * time.Second
)

// mode is the way in which Redis is run.
type mode uint8

const (
	single mode = iota
	sentinel
	cluster
)

// address is the `redis` setting, in the forms that go-redis defines.
type address struct {
	url  string
	mode mode
}

func parseAddress(setting string) (address, error) {
	parsed, err := url.Parse(setting)
	if err != nil {
		// The parser's message may quote the password.
		return address{}, errors.New("`redis` is not a valid URL: write it as redis://[:PASSWORD@]HOST:PORT[/DB], or rediss:// for TLS")
	}
	if _, hasPassword := parsed.User.Password(); parsed.User != nil && !hasPassword {
		parsed.User = url.UserPassword("", parsed.User.Username()) // as redis-cli reads it
	}
	a := address{url: parsed.String()}
	if query := parsed.Query(); query.Has("master_name") {
		a.mode = sentinel
	} else if query.Has("addr") {
		a.mode = cluster
	}
	return a, nil
}

// open returns a pool that connects when first used.
func (a address) open() (*pool, error) {
	client, err := [...]func(string) (goredis.UniversalClient, error){single: openSingle, sentinel: openSentinel, cluster: openCluster}[a.mode](a.url)
	if err != nil {
		return nil, fmt.Errorf("`redis` cannot be used: %w", err)
	}
	return &pool{client: client, address: a}, nil
}

func openSingle(url string) (goredis.UniversalClient, error) {
	o, err := goredis.ParseURL(url)
	if err != nil {
		return nil, err
	}
	o.ContextTimeoutEnabled, o.MaintNotificationsConfig = true, noMaintenanceNotices()
	setDefaults(&o.PoolSize, &o.ReadBufferSize, &o.WriteBufferSize, &o.DialerRetries, &o.DialTimeout)
	return goredis.NewClient(o), nil
}

func openSentinel(url string) (goredis.UniversalClient, error) {
	o, err := goredis.ParseFailoverURL(url)
	if err != nil {
		return nil, err
	}
	if o.RouteByLatency || o.RouteRandomly || o.ReplicaOnly {
		return nil, errors.New("locks and tokens need the primary, so it must not route to replicas")
	}
	o.ContextTimeoutEnabled = true
	setDefaults(&o.PoolSize, &o.ReadBufferSize, &o.WriteBufferSize, &o.DialerRetries, &o.DialTimeout)
	return goredis.NewFailoverClient(o), nil
}

func openCluster(url string) (goredis.UniversalClient, error) {
	o, err := goredis.ParseClusterURL(url)
	if err != nil {
		return nil, err
	}
	o.ContextTimeoutEnabled, o.MaintNotificationsConfig, o.ClusterStateReloadInterval = true, noMaintenanceNotices(), slotsLife
	setDefaults(&o.PoolSize, &o.ReadBufferSize, &o.WriteBufferSize, &o.DialerRetries, &o.DialTimeout)
	return goredis.NewClusterClient(o), nil
}

// setDefaults fills in the options that the three modes have in common. Commands are retried, so a dial is not.
func setDefaults(size, readBuffer, writeBuffer, dials *int, dialLimit *time.Duration) {
	*size, *dials, *dialLimit = cmp.Or(*size, poolSize), cmp.Or(*dials, 1), cmp.Or(*dialLimit, dialTimeout)
	*readBuffer, *writeBuffer = cmp.Or(*readBuffer, bufferSize), cmp.Or(*writeBuffer, bufferSize)
}

// noMaintenanceNotices turns off a feature of Redis Enterprise, which each new connection would otherwise ask for.
func noMaintenanceNotices() *maintnotifications.Config {
	return &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
}
