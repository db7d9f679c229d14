// Package workers runs tasks on goroutines that earlier tasks have finished with.
//
// A call needs four times the stack that a new goroutine has, and growing
// one for each call shows on the `page` and `nested` rows of scripts/bench.
package workers

import (
	"sync/atomic"
	"time"
)

// dismissEvery is how often the goroutines that have no task are ended.
const dismissEvery = time.Second

// Pool has as many goroutines as there are tasks, so no task waits for another.
type Pool struct {
	// tasks is read by the idle goroutines. A nil task ends one.
	tasks chan func()
	// size counts the goroutines. While it is above 0, one run of dismissIdle is due.
	size atomic.Int64
}

// NewPool returns a pool with no goroutines.
func NewPool() *Pool { return &Pool{tasks: make(chan func())} }

// Go is the go statement. A nil Pool starts a new goroutine each time.
func (p *Pool) Go(task func()) {
	switch {
	case p == nil:
		go task()
	case !p.offer(task):
		if p.size.Add(1) == 1 {
			time.AfterFunc(dismissEvery, p.dismissIdle)
		}
		go p.work(task)
	}
}

// offer reports whether an idle goroutine has taken the task.
func (p *Pool) offer(task func()) bool {
	select {
	case p.tasks <- task:
		return true
	default:
		return false
	}
}

func (p *Pool) work(task func()) {
	defer func() {
		if task != nil { // it called runtime.Goexit, and size still counts this goroutine
			go p.work(func() {})
		}
	}()
	for ; task != nil; task = <-p.tasks {
		task()
	}
}

func (p *Pool) dismissIdle() {
	for p.offer(nil) {
		if p.size.Add(-1) == 0 {
			return
		}
	}
	time.AfterFunc(dismissEvery, p.dismissIdle)
}
