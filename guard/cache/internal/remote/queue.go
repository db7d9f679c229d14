package remote

import (
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/mainstay/mainstay/internal/redis"
)

const (
	// workers is how many connections the values use, which leaves the rest of the pool to locks and tokens.
	workers = 4
	// The queue holds up to maxJobs and maxQueued bytes.
	maxJobs, maxQueued = 4096, 16 << 20
	// A worker adds waiting jobs to a pipeline until that has this many commands.
	commandsPerPipeline = 256
	// slowAfter is the time for one pipeline from which Redis is not waited for.
	slowAfter = 100 * time.Millisecond
)

// queue sends commands in the background, those of several jobs together.
type queue struct {
	link     *Link
	jobs     chan job
	bytes    atomic.Int64
	isSlow   atomic.Bool
	warnings rate.Sometimes
}

type job struct {
	commands []redis.Command
	bytes    int64
	done     func(replies []string)
}

func newQueue(link *Link) *queue {
	q := &queue{link: link, jobs: make(chan job, maxJobs), warnings: rate.Sometimes{Interval: time.Minute}}
	for range workers {
		go q.work()
	}
	return q
}

// send never blocks. done, unless it is nil, gets the replies, or nil if the queue is full or Redis fails.
func (q *queue) send(commands []redis.Command, done func(replies []string)) {
	j := job{commands: commands, done: done}
	for _, command := range commands {
		for _, arg := range command {
			j.bytes += int64(len(arg))
		}
	}
	if q.bytes.Add(j.bytes) <= maxQueued {
		select {
		case q.jobs <- j:
			return
		default:
		}
	}
	q.finish(j, nil)
}

// evict removes a key. It waits for room in the queue, or else a flood of new keys would keep the old ones from going.
func (q *queue) evict(key string) {
	select {
	case q.jobs <- job{commands: []redis.Command{{"unlink", key}}}:
	case <-q.link.untilClose.Done():
	}
}

func (q *queue) finish(j job, replies []string) {
	if q.bytes.Add(-j.bytes); j.done != nil {
		go j.done(replies)
	}
}

func (q *queue) work() {
	for {
		select {
		case first := <-q.jobs:
			q.run(q.gather(first))
		case <-q.link.untilClose.Done():
			return
		}
	}
}

func (q *queue) gather(first job) (jobs []job, commands []redis.Command) {
	for next := first; ; {
		if jobs, commands = append(jobs, next), append(commands, next.commands...); len(commands) >= commandsPerPipeline {
			return jobs, commands
		}
		select {
		case next = <-q.jobs:
		default:
			return jobs, commands
		}
	}
}

func (q *queue) run(jobs []job, commands []redis.Command) {
	start := time.Now()
	replies, err := q.link.client.Pipeline(q.link.untilClose, commands)
	q.isSlow.Store(time.Since(start) > slowAfter)
	if err != nil && q.link.untilClose.Err() == nil {
		q.warnings.Do(func() { q.link.log.Warn("Redis failed, so some cached answers are not shared", "error", err) })
	}
	for _, j := range jobs {
		if err != nil {
			q.finish(j, nil)
			continue
		}
		q.finish(j, replies[:len(j.commands)])
		replies = replies[len(j.commands):]
	}
}
