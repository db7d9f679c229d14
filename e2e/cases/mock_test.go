package cases

import (
	"cmp"
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// mocks is the services of one case.
type mocks struct {
	t    *testing.T
	urls map[string]string

	mu      sync.Mutex
	replies map[string][][]string // request → replies → instructions
	calls   map[string]int        // since the step began
	changed chan struct{}         // closed and replaced on each change
}

func startMocks(t *testing.T) *mocks {
	m := &mocks{t: t, urls: map[string]string{}, replies: map[string][][]string{}, calls: map[string]int{}, changed: make(chan struct{})}
	for _, name := range []string{"shop", "social"} {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { m.serve(name, w, r) }))
		server.Config.BaseContext = func(net.Listener) context.Context { return t.Context() }
		server.Start()
		t.Cleanup(server.Close)
		t.Cleanup(server.CloseClientConnections)
		m.urls[name] = server.URL
	}
	// The near end of a connection is a port that nothing listens on, and that nothing else is given.
	conn, err := net.Dial("tcp", strings.TrimPrefix(m.urls["shop"], "http://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	m.urls["down"] = "http://" + conn.LocalAddr().String()
	return m
}

// set reads a services section.
func (m *mocks) set(text string) {
	replies := map[string][][]string{}
	var request string
	for _, line := range lines(text) {
		if line[0] != ' ' {
			request = line
			replies[request] = append(replies[request], nil)
			continue
		}
		last := &replies[request][len(replies[request])-1]
		*last = append(*last, strings.TrimSpace(line))
	}
	m.update(func() { maps.Copy(m.replies, replies) })
}

func (m *mocks) update(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
	close(m.changed)
	m.changed = make(chan struct{})
}

// await returns once ready, which runs under the lock, or when ctx ends.
func (m *mocks) await(ctx context.Context, ready func() bool) {
	for ctx.Err() == nil {
		m.mu.Lock()
		done, changed := ready(), m.changed
		m.mu.Unlock()
		if done {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (m *mocks) serve(service string, w http.ResponseWriter, r *http.Request) {
	request := service + " " + r.Method + " " + r.RequestURI
	body, _ := io.ReadAll(r.Body)
	var reply []string
	m.update(func() {
		m.calls[request]++
		if queue := m.replies[request]; len(queue) > 0 {
			reply, m.replies[request] = queue[0], queue[min(1, len(queue)-1):]
		}
	})
	for i, instruction := range reply {
		verb, rest, _ := strings.Cut(instruction, " ")
		if status, err := strconv.Atoi(verb); err == nil {
			w.Header().Set("Content-Type", cmp.Or(w.Header().Get("Content-Type"), "application/json"))
			w.WriteHeader(status)
			_, _ = io.WriteString(w, strings.Join(append([]string{rest}, reply[i+1:]...), "\n"))
			return
		}
		switch verb {
		case "expect":
			name, want, _ := strings.Cut(rest, ":")
			got := strings.Join(r.Header.Values(name), ", ")
			if text, isBody := strings.CutPrefix(rest, "body"); isBody {
				name, want, got = "body", text, string(body)
			}
			if got != strings.TrimSpace(want) {
				m.t.Errorf("%s: %s is %q, want %q", request, name, got, strings.TrimSpace(want))
			}
		case "await":
			other, count := counted(rest)
			m.await(r.Context(), func() bool { return m.calls[other] >= count })
		case "delay":
			delay, _ := time.ParseDuration(rest)
			time.Sleep(delay)
		case "header":
			name, line, _ := strings.Cut(rest, ": ")
			w.Header().Add(name, line)
		default:
			m.misbehave(verb, rest, w, r)
		}
	}
	m.t.Errorf("there is no reply for %s", request)
	w.WriteHeader(http.StatusTeapot)
}

// misbehave never returns: it ends by dropping the connection.
func (m *mocks) misbehave(verb, text string, w http.ResponseWriter, r *http.Request) {
	switch verb {
	case "hang":
		<-r.Context().Done()
	case "reset":
	case "cut":
		w.Header().Set("Content-Length", strconv.Itoa(len(text)+100))
		_, _ = io.WriteString(w, text)
		http.NewResponseController(w).Flush()
	case "endless":
		_, err := io.WriteString(w, "[")
		for items := strings.Repeat("1,", 4096); err == nil; {
			_, err = io.WriteString(w, items)
		}
	default:
		m.t.Errorf("%q is not an instruction", verb)
	}
	panic(http.ErrAbortHandler)
}

// counted splits "text ×3". The count is 1 when none is written.
func counted(line string) (string, int) {
	text, times, _ := strings.Cut(line, " ×")
	count, _ := strconv.Atoi(times)
	return text, max(count, 1)
}

// lines returns the lines that are neither blank nor comments.
func lines(text string) []string {
	var kept []string
	for line := range strings.SplitSeq(text, "\n") {
		if trimmed := strings.TrimSpace(line); trimmed != "" && trimmed[0] != '#' {
			kept = append(kept, line)
		}
	}
	return kept
}
