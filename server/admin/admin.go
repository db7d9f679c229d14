// Package admin serves the operators' port: the dashboard, the JSON API
// behind it, and the Prometheus metrics. It belongs on a port of its own.
package admin

import (
	"embed"
	"encoding/json"
	"io/fs"
	"log/slog"
	"net/http"
	"sync/atomic"

	"github.com/mainstay/mainstay/guard/cache"
	"github.com/mainstay/mainstay/guard/resilience"
	"github.com/mainstay/mainstay/guard/switches"
	"github.com/mainstay/mainstay/guard/writes"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/server/telemetry"
)

//go:embed dashboard
var embedded embed.FS

// Options are the parts of a [Handler] that no reload changes.
type Options struct {
	Telemetry  *telemetry.Telemetry
	Switches   *switches.Switches
	Operations *writes.Operations
	Cache      *cache.Cache
}

// Project is one loaded pair of settings and schema.
type Project struct {
	Config *config.Config
	Schema *schema.Schema
	Guard  *resilience.Guard
}

// project is a [Project] with what is worked out from it once.
type project struct {
	Project
	targets *switches.Targets
}

// Handler serves the admin port for whichever project was loaded last.
type Handler struct {
	Options
	log     *slog.Logger
	project atomic.Pointer[project]
	routes  *http.ServeMux
}

// New returns a handler, which needs a first [Handler.Load] before it serves.
func New(opts Options) *Handler {
	h := &Handler{Options: opts, log: opts.Telemetry.Logger(), routes: http.NewServeMux()}
	for pattern, serve := range map[string]http.HandlerFunc{
		"GET /metrics":                     h.metrics().ServeHTTP,
		"GET /api/status":                  h.serveStatus,
		"GET /api/switches":                h.listSwitches,
		"PUT /api/switches/{target}":       h.switchOff,
		"DELETE /api/switches/{target}":    h.switchOn,
		"POST /api/cache/purge":            h.purgeCache,
		"GET /api/mutations":               h.listMutations,
		"GET /api/operations":              h.listOperations,
		"GET /api/operations/counts":       h.countOperations,
		"POST /api/operations/{id}/done":   h.settleDone,
		"POST /api/operations/{id}/failed": h.settleFailed,
	} {
		h.routes.Handle(pattern, h.authorized(serve))
	}
	// The dashboard's files hold no data, and must load before the page can ask for a token.
	files, _ := fs.Sub(embedded, "dashboard") // fails only for a malformed name
	h.routes.Handle("GET /{$}", http.FileServerFS(files))
	h.routes.Handle("GET /{file}", http.FileServerFS(files))
	return h
}

// Load serves p from now on.
func (h *Handler) Load(p Project) {
	h.project.Store(&project{p, switches.NewTargets(p.Config, p.Schema)})
}

// ServeHTTP serves the dashboard at /, /api/ and /metrics.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'; form-action 'none'; base-uri 'none'")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	h.routes.ServeHTTP(w, r)
}

// Failure is the body of every answer that is not a success.
type Failure struct { //nolint:errname // it is also the body of the answer
	Message string `json:"error"`
}

func (f *Failure) Error() string { return f.Message }

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only when the client has gone
}

func writeError(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, Failure{message})
}

// storeFailed only logs the cause, which may quote the store's address.
func (h *Handler) storeFailed(w http.ResponseWriter, err error) {
	h.log.Error("the admin API could not use the store", "error", err)
	writeError(w, http.StatusServiceUnavailable, "The store could not be used. The gateway's log has the cause.")
}
