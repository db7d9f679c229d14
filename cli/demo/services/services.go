// Package services is the back end of the demo's shop: small REST services, each
// a real HTTP server on loopback. They know nothing of the gateway, nor it of
// them, and none of them guards against a repeated write.
package services

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/mainstay/mainstay/internal/wait"
)

// Condition is how a service behaves.
type Condition string

// The conditions.
const (
	Healthy Condition = "healthy"
	// Slow adds slowness to every answer.
	Slow Condition = "slow"
	// Dead drops every connection without an answer, the open ones too.
	Dead Condition = "dead"
)

const slowness = 2 * time.Second

// Service is one running service.
type Service struct {
	Name string
	URL  string

	// latency is what a healthy answer takes, so that the page has something to stream.
	latency time.Duration
	routes  http.Handler
	server  *http.Server

	mu        sync.Mutex
	condition Condition
	// alive ends when the service dies, and is replaced when it comes back.
	alive context.Context
	kill  context.CancelFunc
}

// Condition returns how the service behaves now.
func (s *Service) Condition() Condition {
	condition, _ := s.state()
	return condition
}

func (s *Service) state() (_ Condition, alive context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.condition, s.alive
}

// SetCondition changes how the service behaves.
func (s *Service) SetCondition(c Condition) error {
	if c != Healthy && c != Slow && c != Dead {
		return fmt.Errorf("a service is %s, %s or %s, not %q", Healthy, Slow, Dead, c)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.condition = c; c == Dead {
		s.kill()
	} else if s.alive.Err() != nil {
		s.alive, s.kill = context.WithCancel(context.Background())
	}
	return nil
}

// ServeHTTP answers as the service's condition allows.
func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	condition, alive := s.state()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(alive, cancel)()

	delay := s.latency
	if condition == Slow {
		delay += slowness
	}
	if condition != Dead && wait.For(ctx, delay) {
		s.routes.ServeHTTP(w, r.WithContext(ctx))
	}
	if alive.Err() != nil {
		panic(http.ErrAbortHandler)
	}
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only when the caller has gone
}

func refuse(w http.ResponseWriter, status int, message string) {
	reply(w, status, map[string]string{"message": message})
}

// receive reads a request's body, or else refuses the request.
func receive[T any](w http.ResponseWriter, r *http.Request) (body T, ok bool) {
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return body, false
	}
	return body, true
}
