package harness

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync"
)

// Memo answers for a GraphQL server from memory, so that the server leaves the load's
// core to the load. The server answers each distinct request once.
type Memo struct {
	url string

	mu      sync.Mutex
	answers map[string][]byte
}

// NewMemo returns a memo of the server at url.
func NewMemo(url string) *Memo { return &Memo{url: url, answers: map[string][]byte{}} }

// Answer returns the server's answer to a request's body.
func (m *Memo) Answer(ctx context.Context, request []byte, authorization string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if known := m.answers[string(request)]; known != nil {
		return known, nil
	}
	call, err := http.NewRequestWithContext(ctx, http.MethodPost, m.url, bytes.NewReader(request))
	if err != nil {
		return nil, err
	}
	call.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {authorization}}
	response, err := http.DefaultClient.Do(call)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil {
		m.answers[string(request)] = answer
	}
	return answer, err
}
