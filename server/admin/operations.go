package admin

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/mainstay/mainstay/guard/writes"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
)

// maxIDs is the most writes that one request may ask for by id.
const maxIDs = 100

// Mutation is a field whose writes can be listed and settled.
type Mutation struct {
	Field string `json:"field"`
	// Result shows what it takes as the result of a write that is settled as done, or is "" when it takes anything.
	Result string `json:"result"`
}

func (h *Handler) listMutations(w http.ResponseWriter, _ *http.Request) {
	p, list := h.project.Load(), []Mutation{}
	for field := range p.Schema.Calls() {
		if field.IsWrite() && !field.Capabilities().UsesStore {
			list = append(list, Mutation{field.Def.Name, writes.ShapeOf(p.Config, p.Schema, field.Def.Name).String()})
		}
	}
	slices.SortFunc(list, func(a, b Mutation) int { return cmp.Compare(a.Field, b.Field) })
	writeJSON(w, http.StatusOK, list)
}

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
	filter := writes.Filter{
		Status: status, Field: strings.TrimPrefix(query.Get("field"), "Mutation."),
		Key: query.Get("key"), Issuer: query.Get("issuer"), Subject: query.Get("subject"),
		IDs: query["id"], Before: query.Get("before"), Limit: limit,
	}
	if filter.Key != "" && filter.Field == "" {
		writeError(w, http.StatusBadRequest, `"key" needs "field", because each mutation has keys of its own.`)
		return
	}
	if len(filter.IDs) > maxIDs {
		writeError(w, http.StatusBadRequest, fmt.Sprintf(`"id" can be given at most %d times.`, maxIDs))
		return
	}
	list, err := h.Operations.List(r.Context(), filter)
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
	p, id := h.project.Load(), r.PathValue("id")
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, int64(p.Config.Limits.Body)))
	if err != nil {
		writeError(w, http.StatusRequestEntityTooLarge, "The result was cut short, or is over limits.body.")
		return
	}
	if len(bytes.TrimSpace(body)) == 0 {
		h.answerSettling(w, schema.Done, h.Operations.Settle(r.Context(), id, schema.Done, value.Value{}))
		return
	}
	result := value.FromJSON(body)
	if result.Err() != nil {
		writeError(w, http.StatusBadRequest, "The result is not JSON: "+result.Err().Error())
		return
	}
	if err = h.Operations.CheckResult(r.Context(), p.Config, p.Schema, id, result); err == nil {
		err = h.Operations.Settle(r.Context(), id, schema.Done, result)
	}
	h.answerSettling(w, schema.Done, err)
}

func (h *Handler) settleFailed(w http.ResponseWriter, r *http.Request) {
	h.answerSettling(w, schema.Failed, h.Operations.Settle(r.Context(), r.PathValue("id"), schema.Failed, value.Value{}))
}

func (h *Handler) answerSettling(w http.ResponseWriter, status schema.Status, err error) {
	switch {
	case errors.Is(err, writes.ErrNotFound):
		writeError(w, http.StatusNotFound, "There is no such operation.")
	case errors.Is(err, writes.ErrNotUnknown):
		writeError(w, http.StatusConflict, err.Error())
	case errors.Is(err, writes.ErrWrongShape):
		writeError(w, http.StatusBadRequest, err.Error())
	case err != nil:
		h.storeFailed(w, err)
	default:
		writeJSON(w, http.StatusOK, map[string]schema.Status{"status": status})
	}
}
