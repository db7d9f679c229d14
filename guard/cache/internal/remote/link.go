// Package remote is the part of the cache that lives in Redis.
//
// A [Link] appends this gateway's invalidations to a stream (publish.go), and applies those of the
// other gateways (link.go). Each message names the one before it, so a gateway can tell when it has missed some.
// [Values] holds the answers that gateways share (values.go).
package remote

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/guard/cache/internal/label"
	"github.com/mainstay/mainstay/internal/redis"
	"github.com/mainstay/mainstay/internal/wait"
)

const (
	keyPrefix = "mainstay:cache:"
	stream    = keyPrefix + "invalidations"

	// An idle Redis answers a read of the stream after heartbeat. One that is silent for maxSilence counts as gone.
	heartbeat, maxSilence = 100 * time.Millisecond, 500 * time.Millisecond
	// reconnectTime is how long after Redis is back the other gateways may still be unable to
	// publish, since go-redis dials only once a second when many attempts have failed.
	reconnectTime = 1500 * time.Millisecond
	retryEvery    = 50 * time.Millisecond
	// startWait and closeWait bound the first contact with Redis, and the last publication.
	startWait, closeWait = time.Second, time.Second
	readCount            = 512
)

// Link joins one gateway's [label.Registry] to those of the others. It is safe for concurrent use.
type Link struct {
	client *redis.Client
	local  *label.Registry
	log    *slog.Logger
	// id marks this gateway's own messages.
	id string
	// upToDateUntil is nil while Redis cannot be read.
	upToDateUntil atomic.Pointer[time.Time]
	outbox        outbox
	sharesValues  atomic.Bool

	started    sync.Once
	untilClose context.Context
	stop       context.CancelFunc
}

// NewLink returns a link that does nothing until [Link.Start].
func NewLink(client *redis.Client, local *label.Registry, log *slog.Logger) *Link {
	l := &Link{client: client, local: local, log: log, id: rand.Text(), outbox: newOutbox()}
	l.untilClose, l.stop = context.WithCancel(context.Background())
	return l
}

// Start begins to follow and to publish, unless it has before. It waits a little for Redis's first answer.
func (l *Link) Start() {
	l.started.Do(func() {
		tried := make(chan struct{})
		go l.follow(sync.OnceFunc(func() { close(tried) }))
		go l.publish()
		select {
		case <-tried:
		case <-time.After(startWait):
		}
	})
}

// Close tries to publish what is pending, and stops.
func (l *Link) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeWait)
	defer cancel()
	if !l.Flush(ctx) {
		l.log.Error("Redis did not take the last cache invalidations, so other gateways may serve old answers until their ttl ends")
	}
	l.stop()
}

// IsUpToDate reports whether this gateway is hearing of the others' invalidations.
func (l *Link) IsUpToDate(now time.Time) bool {
	until := l.upToDateUntil.Load()
	return until != nil && now.Before(*until)
}

// follow applies the stream's messages until the link is closed. It calls tried when it first knows whether Redis is there.
func (l *Link) follow(tried func()) {
	position, isDown := redis.StreamEnd, false
	for {
		// A Redis that has restarted or failed over may no longer have the last message that was read.
		last, err := l.client.LastID(l.untilClose, stream, position)
		if err == nil {
			trustFrom := time.Now()
			if isDown {
				l.log.Info("Redis is back, and the cache follows it again")
				l.expireAll()
				trustFrom, isDown = trustFrom.Add(reconnectTime), false
			} else {
				l.local.Invalidate(label.NewSet(label.All), label.Expired) // whatever was fetched while Redis was slow to answer
				l.upToDateUntil.Store(new(trustFrom.Add(maxSilence)))
			}
			tried()
			position, err = l.read(last, trustFrom)
		}
		l.upToDateUntil.Store(nil)
		if !isDown && l.untilClose.Err() == nil {
			l.log.Warn("Redis failed, so cached answers only stand in during outages until it is back", "error", err)
		}
		isDown = true
		if tried(); !wait.For(l.untilClose, retryEvery) {
			return
		}
	}
}

// read applies the messages that follow position until Redis fails, and returns the position that it has reached.
func (l *Link) read(position string, trustFrom time.Time) (string, error) {
	for {
		asked := time.Now()
		messages, err := l.client.Read(l.untilClose, stream, position, readCount, heartbeat)
		if err != nil {
			return position, err
		}
		for _, m := range messages {
			status, known := statuses[m.Fields["action"]]
			if !known || m.Fields["previous"] != position {
				l.log.Warn("Redis has lost some cache invalidations, so every cached answer expires")
				l.expireAll()
			}
			if position = m.ID; known && m.Fields["from"] != l.id {
				l.local.Invalidate(label.Set(m.Fields["labels"]), status)
			}
		}
		// A reply that was long on its way, or is full, says nothing of the present.
		if now := time.Now(); now.Sub(asked) < maxSilence && len(messages) < readCount && !now.Before(trustFrom) {
			l.upToDateUntil.Store(new(now.Add(maxSilence)))
		}
	}
}

// expireAll makes up for missed messages. Redis may have forgotten their effect on its own values too.
func (l *Link) expireAll() {
	all := label.NewSet(label.All)
	if l.sharesValues.Load() {
		l.Publish(all, label.Expired)
	}
	l.local.Invalidate(all, label.Expired)
}
