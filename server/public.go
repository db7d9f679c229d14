package server

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

// varyOf lists the headers that could give a request another answer than a public one.
func varyOf(cfg *config.Config, lookup *schema.AuthLookup) string {
	names := append(cfg.Forwarded(), "Accept", "Accept-Encoding", "Origin")
	if cfg.Auth != nil {
		if names = append(names, "Authorization"); cfg.Auth.Cookie != "" {
			names = append(names, "Cookie")
		}
	}
	if lookup != nil {
		if names = append(names, lookup.Headers...); len(lookup.Cookies) > 0 {
			names = append(names, "Cookie")
		}
	}
	if slices.Contains(names, "Cookie") {
		names = append(names, "Sec-Fetch-Site") // it decides whether the cookies count
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

// respondWhole sends a response that has one payload. A CDN may keep it if it answers
// a GET, is the same for every caller without credentials, and came from such a caller.
func (x *exchange) respondWhole(payload graph.Payload, caller *resolvers.Caller) {
	if x.r.Method != http.MethodGet || payload.PublicUntil.IsZero() {
		x.respond(http.StatusOK, payload.JSON)
		return
	}
	header, seconds := x.w.Header(), int(time.Until(payload.PublicUntil).Seconds())
	if seconds > 0 && !caller.Verified() && x.r.Header["Authorization"] == nil && header["Set-Cookie"] == nil && caller.Drills == nil {
		sum := sha256.Sum256(payload.JSON)
		tag := `"` + base64.RawURLEncoding.EncodeToString(sum[:18]) + `"`
		header.Set("Cache-Control", "public, max-age="+strconv.Itoa(seconds))
		header.Set("Vary", x.vary)
		header.Set("Etag", "W/"+tag) // weak, since the body may be compressed
		if wanted := strings.Join(x.r.Header["If-None-Match"], ","); wanted == "*" || strings.Contains(wanted, tag) {
			x.w.WriteHeader(http.StatusNotModified)
			return
		}
	}
	x.respond(http.StatusOK, payload.JSON)
}
