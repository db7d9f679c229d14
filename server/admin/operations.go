package admin

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/mainstay/mainstay/guard/writes"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
)

func (h *Handler) listOperations(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	status, err := schema.ParseStatus(query.Get("status"))
	if err != nil {
		writeError(w, http.StatusBadRequest, `"status": `+err.Error())
		return
	}
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), "50"))
	if err != nil || limit < 1 {
		writeError(w, http.StatusBadRequest, `"limit" must be a whole number above zero.`)
		return
	}
	list, err := h.Operations.List(r.Context(), writes.Filter{Status: status, Field: query.Get("field"), Before: query.Get("before"), Limit: limit})
	if err != nil {
		h.storeFailed(w, err)
		return
	}
	writeJSON(w, http.StatusOK, list)
}

func (h *Handler) countOperations(w http.ResponseWriter, r *http.Request) {
	counts, err := h.Operations.Counts(r.Context())
	if err != nil {
		h.storeFailed(w, err)
		return
	}
	writeJSON(w, http.StatusOK, counts)
}

// settleDone takes the write's result as its body, or no body when that is not known.
func (h *Handler) settleDone(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, int64(h.project.Load().Config.Limits.Body)))
	if err != nil {
		writeError(w, http.StatusRequestEntityTooLarge, "The result was cut short, or is over limits.body.")
		return
	}
	var result value.Value
	if len(bytes.TrimSpace(body)) > 0 {
		if result = value.FromJSON(body); result.Err() != nil {
			writeError(w, http.StatusBadRequest, "The result is not JSON: "+result.Err().Error())
			return
		}
	}
	h.settle(w, r, schema.Done, result)
}

func (h *Handler) settleFailed(w http.ResponseWriter, r *http.Request) {
	h.settle(w, r, schema.Failed, value.Value{})
}

func (h *Handler) settle(w http.ResponseWriter, r *http.Request, status schema.Status, result value.Value) {
	switch err := h.Operations.Settle(r.Context(), r.PathValue("id"), status, result); {
	case errors.Is(err, writes.ErrNotFound):
		writeError(w, http.StatusNotFound, "There is no such operation.")
	case errors.Is(err, writes.ErrNotUnknown):
		writeError(w, http.StatusConflict, err.Error())
	case err != nil:
		h.storeFailed(w, err)
	default:
		writeJSON(w, http.StatusOK, map[string]schema.Status{"status": status})
	}
}
