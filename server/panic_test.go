package server_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// abortingWriter panics on the last part of an incremental response.
type abortingWriter struct{ *httptest.ResponseRecorder }

func (w abortingWriter) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte(`"hasNext":false`)) {
		panic(http.ErrAbortHandler)
	}
	return w.ResponseRecorder.Write(p)
}

func TestNoHeartbeatFollowsAPanic(t *testing.T) {
	s := startShop(t, "")
	body := params("{ echo ... @defer { later: echo } }")
	s.post(body, "Accept", "text/event-stream").expect(http.StatusOK, `"later"`)
	synctest.Test(t, func(t *testing.T) {
		w, r := abortingWriter{httptest.NewRecorder()}, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/graphql", strings.NewReader(body))
		r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"text/event-stream"}}
		func() {
			defer func() { equal(t, "panicked", recover() != nil, true) }()
			s.ServeHTTP(w, r)
		}()
		written := w.Body.Len()
		time.Sleep(time.Minute)
		equal(t, "bytes written", w.Body.Len(), written)
	})
}
