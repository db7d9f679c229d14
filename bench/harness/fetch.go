package harness

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
)

// Get returns the body at url, which must answer 200.
func Get(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	return fetch(request)
}

// Query returns the gateway's response to one caller's query, which must have the status 200.
func (p *Process) Query(ctx context.Context, query, authorization string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.URL(), bytes.NewReader(Request(query)))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {authorization}}
	return fetch(request)
}

func fetch(request *http.Request) ([]byte, error) {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s %s: %s", request.Method, request.URL, response.Status)
	}
	return io.ReadAll(response.Body)
}
