package remote

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/mainstay/mainstay/guard/cache/internal/label"
	"github.com/mainstay/mainstay/internal/redis"
	"github.com/mainstay/mainstay/internal/wait"
)

const (
	// The stream keeps about maxMessages, of up to labelsPerMessage each. That is at most 16 MB.
	maxMessages, labelsPerMessage = 8192, 128
	labelsPerPipeline             = 1024
	// maxPending is how many labels may wait for Redis. Beyond that, one that expires everything takes their place.
	maxPending = 1 << 18
)

// appendScript trims first, because a script that has begun to write may go on even when Redis is out of memory.
const appendScript = `
redis.call('XTRIM', KEYS[1], 'MAXLEN', '~', ARGV[1])
local last = redis.call('XREVRANGE', KEYS[1], '+', '-', 'COUNT', 1)[1]
return redis.call('XADD', KEYS[1], '*', 'previous', last and last[1] or '0-0', 'from', ARGV[2], 'action', ARGV[3], 'labels', ARGV[4])`

// statuses holds what each of a message's actions does.
var statuses = map[string]label.Status{"expire": label.Expired, "purge": label.Purged}

// outbox holds the invalidations that Redis has not confirmed.
type outbox struct {
	wake chan struct{}

	mu            sync.Mutex
	sending, next *batch
}

type batch struct {
	labels map[label.Label]label.Status
	// sent is closed once Redis has this batch and all before it.
	sent chan struct{}
}

func newOutbox() outbox {
	return outbox{wake: make(chan struct{}, 1), sending: newBatch(), next: newBatch()}
}

func newBatch() *batch {
	return &batch{labels: map[label.Label]label.Status{}, sent: make(chan struct{})}
}

// Publish tells the other gateways of an invalidation, as soon as Redis takes it. It must
// come before the local one, or else a read in between could take the old answer from [Values].
func (l *Link) Publish(labels label.Set, status label.Status) {
	o := &l.outbox
	o.mu.Lock()
	defer o.mu.Unlock()
	pending := o.next.labels
	if len(pending) >= maxPending {
		maps.DeleteFunc(pending, func(_ label.Label, s label.Status) bool { return s == label.Expired })
		pending[label.All] = max(pending[label.All], label.Expired)
	}
	for one := range labels.Labels() {
		pending[one] = max(pending[one], status)
	}
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// Flush reports whether Redis has taken all that was published so far, before ctx ends.
func (l *Link) Flush(ctx context.Context) bool {
	o := &l.outbox
	o.mu.Lock()
	last := o.next
	if len(last.labels) == 0 {
		last = o.sending
	}
	isEmpty := len(last.labels) == 0
	o.mu.Unlock()
	if isEmpty {
		return true
	}
	select {
	case <-last.sent:
		return true
	case <-ctx.Done():
		return false
	}
}

// status returns the worst that an unconfirmed invalidation does to any of the labels.
func (o *outbox) status(labels label.Set) (status label.Status) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for one := range labels.Labels() {
		status = max(status, o.sending.labels[one], o.next.labels[one])
	}
	return status
}

// publish sends one batch after another, and each until Redis takes it.
func (l *Link) publish() {
	o := &l.outbox
	for {
		select {
		case <-o.wake:
		case <-l.untilClose.Done():
			return
		}
		o.mu.Lock()
		b := o.next
		o.sending, o.next = b, newBatch()
		o.mu.Unlock()

		for labels := range slices.Chunk(slices.Collect(maps.Keys(b.labels)), labelsPerPipeline) {
			if !l.sendUntilTaken(labels, b) {
				return
			}
		}
		o.mu.Lock()
		o.sending = newBatch()
		o.mu.Unlock()
		close(b.sent)
	}
}

// sendUntilTaken returns false if the link is closed first.
func (l *Link) sendUntilTaken(labels []label.Label, of *batch) bool {
	var deletions, messages []redis.Command
	for action, status := range statuses {
		some := slices.DeleteFunc(slices.Clone(labels), func(one label.Label) bool { return of.labels[one] != status })
		for _, one := range some {
			deletions = append(deletions, deleteTokens(one, status))
		}
		for some := range slices.Chunk(some, labelsPerMessage) {
			messages = append(messages, redis.Eval(appendScript, stream, strconv.Itoa(maxMessages), l.id, action, string(label.NewSet(some...))))
		}
	}
	for warned := (time.Time{}); ; {
		// The values go first, so that a gateway that has heard the message cannot load them again.
		_, err := l.client.Pipeline(l.untilClose, deletions)
		if err == nil {
			_, err = l.client.Pipeline(l.untilClose, messages)
		}
		if err == nil {
			return true
		}
		if !wait.For(l.untilClose, retryEvery) {
			return false
		}
		if time.Since(warned) > time.Minute {
			l.log.Warn("Redis does not take cache invalidations, so they wait here", "error", err)
			warned = time.Now()
		}
	}
}
