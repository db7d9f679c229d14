package server

import "net/http"

func (v *version) serveSocket(w http.ResponseWriter, r *http.Request) {
	r, wrong := v.origins.checkHandshake(r)
	if wrong == nil {
		wrong = refuse(http.StatusNotImplemented, badRequest, "Subscribe over SSE or multipart.")
	}
	v.newExchange(w, r).refuse(wrong)
}
