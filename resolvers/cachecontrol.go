package resolvers

import (
	"net/http"
	"strings"

	"github.com/mainstay/mainstay/internal/value"
)

// CacheControl is what a service forbids caches to do with a reply. A reply that is made of several has all of theirs.
type CacheControl uint8

const (
	// NoStore forbids keeping the reply.
	NoStore CacheControl = 1 << iota
	// Private forbids giving it to another caller. The cache clears it when the request's credentials already see to that.
	Private
)

// CacheControlOf reads a response's Cache-Control and Vary. header may be nil.
func CacheControlOf(header http.Header) (control CacheControl) {
	for _, line := range header["Cache-Control"] {
		for directive := range strings.SplitSeq(line, ",") {
			switch name, _, _ := strings.Cut(directive, "="); strings.ToLower(strings.TrimSpace(name)) {
			case "no-store":
				control |= NoStore
			case "private":
				control |= Private
			}
		}
	}
	for _, line := range header["Vary"] {
		if strings.Contains(line, "*") { // no later request is known to have the same answer
			control |= NoStore
		}
	}
	return control
}

// Portable is a [Request] whose items hold more than their JSON, and can still be cached outside the process.
type Portable interface {
	// Export returns the JSON from which Import, of a request for that item alone, makes the same item again.
	Export(item value.Value) value.Value
	Import(exported value.Value) value.Value
}
