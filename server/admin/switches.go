package admin

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/mainstay/mainstay/guard/switches"
)

// Switch says that a service's or a field's non-core data is off.
type Switch struct {
	Target string `json:"target"`
	// Until is zero, and left out, for a switch that never expires.
	Until time.Time `json:"until,omitzero"`
	// CoreCalls is set when the target also has core calls, which go on.
	CoreCalls bool `json:"coreCalls,omitempty"`
}

// switchState is what is off at one moment, and what could be.
type switchState struct {
	off     []switches.Switch
	targets *switches.Targets
	// callers holds the fields that have called each service. Only that tells which services a Go resolver calls.
	callers map[string][]string
}

func (h *Handler) switchState() switchState {
	return switchState{h.Switches.List(), h.project.Load().targets, h.Telemetry.FieldsByService()}
}

func (s switchState) check(target string) error { return s.targets.Check(target, s.callers[target]) }

func (s switchState) hasCoreCalls(target string) bool {
	return s.targets.HasCoreCalls(target, s.callers[target])
}

func (s switchState) isOff(target string) bool {
	return slices.ContainsFunc(s.off, func(off switches.Switch) bool { return off.Target == target })
}

func (s switchState) list() []Switch {
	list := []Switch{}
	for _, off := range s.off {
		list = append(list, Switch{off.Target, off.Until, s.hasCoreCalls(off.Target)})
	}
	return list
}

func (h *Handler) listSwitches(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, h.switchState().list())
}

func (h *Handler) switchOff(w http.ResponseWriter, r *http.Request) {
	target := r.PathValue("target")
	if err := h.switchState().check(target); err != nil {
		writeError(w, http.StatusBadRequest, err.Error())
		return
	}
	// An expiry that went unnoticed would leave the data off for good.
	query := r.URL.Query()
	if r.ContentLength != 0 || r.URL.RawQuery != "" && (len(query) != 1 || !query.Has("for")) {
		writeError(w, http.StatusBadRequest, "A switch takes no body, and no parameter but an expiry, as in ?for=10m.")
		return
	}
	length, ok := duration(w, r, "for", 0)
	if !ok {
		return
	}
	var until time.Time
	if length > 0 {
		until = time.Now().Add(length)
	}
	if err := h.Switches.Off(r.Context(), target, until); err != nil {
		h.storeFailed(w, err)
		return
	}
	h.log.Info("switched off", "target", target, "for", query.Get("for"), "by", r.RemoteAddr)
	h.listSwitches(w, r)
}

func (h *Handler) switchOn(w http.ResponseWriter, r *http.Request) {
	state, target := h.switchState(), r.PathValue("target")
	// A switch can outlive its target, and must still be removable.
	if err := state.targets.CheckName(target); err != nil && !state.isOff(target) {
		writeError(w, http.StatusBadRequest, err.Error())
		return
	}
	if err := h.Switches.On(r.Context(), target); err != nil {
		h.storeFailed(w, err)
		return
	}
	h.log.Info("switched on", "target", target, "by", r.RemoteAddr)
	h.listSwitches(w, r)
}

// duration reads an optional query parameter, or else refuses the request.
func duration(w http.ResponseWriter, r *http.Request, name string, otherwise time.Duration) (_ time.Duration, ok bool) {
	query := r.URL.Query()
	if !query.Has(name) {
		return otherwise, true
	}
	length, err := time.ParseDuration(query.Get(name))
	if err != nil || length <= 0 {
		writeError(w, http.StatusBadRequest, fmt.Sprintf("%q must be a duration above zero, such as 30s or 2h, not %q.", name, query.Get(name)))
		return 0, false
	}
	return length, true
}
