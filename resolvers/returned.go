package resolvers

import (
	"net/http"
	"slices"
	"sync"
)

const (
	setCookie = "Set-Cookie"
	// maxRenewedCookies bounds what the reads of a long list can add to one response. Browsers keep few more.
	maxRenewedCookies = 50
)

// Returned collects the header lines that services pass on to one HTTP response. It is safe for
// concurrent use. A nil Returned drops them, for a transport that has no headers to send.
type Returned struct {
	mu sync.Mutex
	// added holds the lines of writes, and renewed those of reads.
	added, renewed http.Header
}

// Add adds lines after any others. name is in canonical form.
func (r *Returned) Add(name string, lines ...string) {
	if r == nil || len(lines) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.added == nil {
		r.added = http.Header{}
	}
	r.added[name] = append(r.added[name], lines...)
}

// Renew adds the lines of a read. A read may be sent many times, so they replace an earlier read's of the same header,
// or for the same cookie. Those of [Returned.Add] replace them in turn: a renewed session must not undo a sign-out.
func (r *Returned) Renew(name string, lines ...string) {
	if r == nil || len(lines) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.renewed == nil {
		r.renewed = http.Header{}
	}
	lines = replaceLines(name, r.renewed[name], lines[:min(len(lines), maxRenewedCookies)])
	r.renewed[name] = lines[:min(len(lines), maxRenewedCookies)]
}

// MoveTo adds the lines so far to a response's header.
func (r *Returned) MoveTo(header http.Header) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, lines := range r.added {
		header[name] = append(header[name], replaceLines(name, r.renewed[name], lines)...)
		delete(r.renewed, name)
	}
	for name, lines := range r.renewed {
		header[name] = append(header[name], lines...)
	}
	r.added, r.renewed = nil, nil
}

// replaceLines returns what stays of a header's earlier lines, and then the later ones. It reuses earlier.
func replaceLines(name string, earlier, later []string) []string {
	if name != setCookie || len(earlier) == 0 {
		return slices.Clone(later)
	}
	replaced := map[cookieID]bool{}
	for _, line := range later {
		replaced[cookieIDOf(line)] = true
	}
	return append(slices.DeleteFunc(earlier, func(line string) bool { return replaced[cookieIDOf(line)] }), later...)
}

// cookieID is what a browser tells its cookies apart by.
type cookieID struct{ name, domain, path string }

func cookieIDOf(line string) cookieID {
	if cookie, err := http.ParseSetCookie(line); err == nil {
		return cookieID{cookie.Name, cookie.Domain, cookie.Path}
	}
	return cookieID{name: line}
}
