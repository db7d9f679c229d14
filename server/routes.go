package server

import (
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzhttp"
	"github.com/klauspost/compress/gzip"

	"github.com/mainstay/mainstay/server/graphiql"
)

const endpoint = "/graphql"

func (h *handler) newRoutes() (http.Handler, error) {
	// Streams stay uncompressed: each would hold a compressor for as long as it lasts.
	compress, err := gzhttp.NewWrapper(
		gzhttp.CompressionLevel(gzip.BestSpeed),
		gzhttp.PreferZstd(false), // graphql-codegen offers it even on a Node that cannot read it
		gzhttp.ExceptContentTypes([]string{mediaMultipart, mediaEvents}),
	)
	if err != nil {
		return nil, err
	}

	others := http.NewServeMux()
	others.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	others.HandleFunc("GET /readyz", h.serveReadiness)
	if h.Config.GraphiQL {
		page := compress(graphiql.Handler(endpoint, h.opts.OpeningQuery))
		others.Handle("GET /{$}", page)
		others.Handle("GET "+graphiql.FilesPath, page)
	}
	for pattern, handler := range h.Mounts {
		others.Handle(pattern, handler)
	}

	compressed := compress(http.HandlerFunc(h.serveOperations))
	operations := h.withCORS(func(w http.ResponseWriter, r *http.Request) {
		if !mayCompress(r) {
			h.serveOperations(w, r)
		} else {
			compressed(w, r)
		}
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.TrimSuffix(r.URL.Path, "/") != endpoint:
			others.ServeHTTP(w, r)
		case r.Method == http.MethodGet && isWebSocket(r.Header):
			h.serveSocket(w, r)
		default:
			operations(w, r)
		}
	}), nil
}

func isWebSocket(header http.Header) bool {
	return strings.EqualFold(headerValue(header, "Upgrade"), "websocket")
}

func mayCompress(r *http.Request) bool { return headerValue(r.Header, "Accept-Encoding") != "" }

// serveReadiness does not depend on any service: a gateway whose services are
// down still has pages to serve, and its peers are no better off.
func (s *Server) serveReadiness(w http.ResponseWriter, _ *http.Request) {
	if s.draining.Load() {
		http.Error(w, "shutting down", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ready\n")
}

// headerValue is [http.Header.Get] for a name that is in canonical form already.
func headerValue(header http.Header, name string) string {
	if lines := header[name]; len(lines) > 0 {
		return lines[0]
	}
	return ""
}
