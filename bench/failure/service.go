package failure

import (
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const usualLatency = 20 * time.Millisecond

// behaviour says how long a service takes over its next call, and with what status it answers.
type behaviour func() (time.Duration, int)

func steady(latency time.Duration) behaviour {
	return func() (time.Duration, int) { return latency, http.StatusOK }
}

// service gives its endpoint's answers as late, and with the status, that its behaviour says. It may be given other routes too.
type service struct {
	http.ServeMux
	endpoint
	server    *http.Server
	behaviour atomic.Pointer[behaviour]
	calls     atomic.Int64
}

func startService(e endpoint) (*service, error) {
	listener, err := net.Listen("tcp", e.address)
	if err != nil {
		return nil, err
	}
	s := &service{endpoint: e}
	s.server = &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
	s.HandleFunc("/", s.answer)
	s.behave(steady(usualLatency))
	go func() { _ = s.server.Serve(listener) }() // It ends with stop.
	return s, nil
}

func (s *service) behave(c behaviour) { s.behaviour.Store(&c) }

// stop drops every connection, and refuses new ones.
func (s *service) stop() { _ = s.server.Close() }

func (s *service) answer(w http.ResponseWriter, r *http.Request) {
	s.calls.Add(1)
	latency, status := (*s.behaviour.Load())()
	due := time.After(latency)
	body, err := s.body(r)
	if err != nil {
		status = http.StatusInternalServerError
	}
	select {
	case <-due:
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = w.Write(body)
	case <-r.Context().Done():
	}
}

// workers is a service of fixed capacity. It works through its queue in order,
// even through calls whose sender has gone, as most services do.
type workers struct {
	work time.Duration

	mu     sync.Mutex
	freeAt []time.Time
	starts []time.Time
}

func newWorkers(count int, work time.Duration) *workers {
	return &workers{work: work, freeAt: make([]time.Time, count)}
}

func (w *workers) perSecond() float64 { return float64(len(w.freeAt)) / w.work.Seconds() }

func (w *workers) take() (time.Duration, int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	start := slices.MaxFunc([]time.Time{time.Now(), w.freeAt[0]}, time.Time.Compare)
	done := start.Add(w.work)
	w.freeAt, w.starts = append(w.freeAt[1:], done), append(w.starts, start)
	return time.Until(done), http.StatusOK
}

// busy returns the share of its capacity that the service used in a span of time.
func (w *workers) busy(from time.Time, length time.Duration) float64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	first, _ := slices.BinarySearchFunc(w.starts, from, time.Time.Compare)
	end, _ := slices.BinarySearchFunc(w.starts, from.Add(length), time.Time.Compare)
	return min(1, float64(end-first)/length.Seconds()/w.perSecond())
}
