package expr

import (
	"context"
	"errors"
	"time"

	"github.com/mainstay/mainstay/internal/budget"
)

const (
	// timeLimit stops an expression that loops.
	timeLimit = time.Second
	// A run reads the clock every stepsPerReading, and tells its meter every reportEvery.
	stepsPerReading = 256
	reportEvery     = time.Millisecond
	// smallResult is the size up to which a result is not worth charging for.
	smallResult = 4 << 10
)

var (
	errEndless = errors.New("the expression ran for more than " + timeLimit.String())
	// epoch makes a reading of the clock a plain number, which is cheaper than a time.
	epoch = time.Now()
)

// stopwatch times one run, with no timer. It starts only when the run shows that it may be heavy.
type stopwatch struct {
	meter   *budget.Meter
	steps   int
	running bool
	// since is when the time that has not been reported began, and total what has been.
	since, total time.Duration
	// made estimates the bytes of the result.
	made int
	// err says why the run must end.
	err error
}

func (s *stopwatch) start() {
	if !s.running {
		s.running, s.since, s.err = true, time.Since(epoch), s.meter.Compute(0)
	}
}

// isOver counts some steps, and reports whether the run must end.
func (s *stopwatch) isOver(steps int) bool {
	if s.steps += steps; s.steps >= stepsPerReading && s.err == nil {
		s.steps = 0
		s.start()
		if took := time.Since(epoch) - s.since; took >= reportEvery {
			s.err, s.total = s.meter.Compute(took), s.total+took
			s.since = time.Since(epoch) // the meter may have paused
		}
		if s.total >= timeLimit {
			s.err = errEndless
		}
	}
	return s.err != nil
}

// stop charges for the rest of the run, and returns the error that ends it, if any.
func (s *stopwatch) stop() error {
	if !s.running || s.err != nil {
		return s.err
	}
	if err := s.meter.Compute(time.Since(epoch) - s.since); err != nil || s.made <= smallResult {
		return err
	}
	return s.meter.Memory(s.made)
}

// timed is the context of a run of gojq, which asks for Done before every instruction.
type timed struct {
	context.Context
	watch stopwatch
}

func (t *timed) Done() <-chan struct{} {
	if !t.watch.isOver(1) {
		return nil
	}
	done := make(chan struct{})
	close(done)
	return done
}

func (t *timed) Err() error { return t.watch.err }
