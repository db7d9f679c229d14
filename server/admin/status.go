package admin

import (
	"net/http"

	"github.com/mainstay/mainstay/guard/cache"
	"github.com/mainstay/mainstay/server/telemetry"
)

// Status is all that the dashstate shows of one instance. It holds names from
// the schema, the settings and clients' operations, and no addresses, headers or causes.
type Status struct {
	Requests telemetry.Traffic `json:"requests"`
	Calls    telemetry.Traffic `json:"calls"`
	ByName   []NamedTraffic    `json:"byName"`
	// Services are in order of name. The last, if its name is "", holds the fields that call no service.
	Services []Service   `json:"services"`
	Switches []Switch    `json:"switches"`
	Cache    cache.Stats `json:"cache"`
	// StoreDown is set while the store does not answer.
	StoreDown bool `json:"storeDown"`
}

func (h *Handler) serveStatus(w http.ResponseWriter, r *http.Request) {
	window, ok := duration(w, r, "window", telemetry.MaxWindow)
	if !ok {
		return
	}
	if window > telemetry.MaxWindow {
		writeError(w, http.StatusBadRequest, "The window is at most a minute. For more, scrape /metrics.")
		return
	}
	p, report, state := h.project.Load(), h.Telemetry.Report(window), h.switchState()
	writeJSON(w, http.StatusOK, Status{
		Requests:  report.Requests,
		Calls:     report.Calls,
		ByName:    p.byName(report),
		Services:  p.services(report, state),
		Switches:  state.list(),
		Cache:     h.Cache.Stats(),
		StoreDown: h.Switches.IsStoreDown(),
	})
}
