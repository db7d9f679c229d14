package graph

import (
	"slices"

	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// loss is a position that did not get its true value: an entry of `errors` or of `extensions.degraded`.
type loss struct {
	path   []segment
	field  *plan.Field
	err    *resolvers.Error
	served string // "" for an entry of `errors`
}

const (
	servedStale    = "STALE"
	servedFallback = "FALLBACK"

	// bytesPerLoss is about the size of an entry, without its path and its message.
	bytesPerLoss = 160
	// A response lists its losses up to listedBytes, and core ones up to twice that. Beyond, it
	// lists only the first of each field, up to maxListedBytes, and counts the others.
	listedBytes    = 512 << 10
	maxListedBytes = 8 << 20
)

// tally sums up the losses of a response, over all its parts.
type tally struct {
	listedBytes                    int
	omittedErrors, omittedDegraded int
}

type lossKind struct {
	field  *plan.Field
	served string
}

// lose records a loss at the current position.
func (r *renderer) lose(f *plan.Field, err *resolvers.Error, served string) {
	if !r.lists(f, served) {
		if served == "" {
			r.tally.omittedErrors++
		} else {
			r.tally.omittedDegraded++
		}
		return
	}
	r.tally.listedBytes += bytesPerLoss + len(err.Message)
	if err.Extensions.Exists() {
		r.tally.listedBytes += len(err.Extensions.String())
	}
	for _, s := range r.path {
		if s.field != nil {
			r.tally.listedBytes += len(s.field.Key)
		}
	}
	r.losses = append(r.losses, loss{path: slices.Clone(r.path), field: f, err: err, served: served})
}

func (r *renderer) lists(f *plan.Field, served string) bool {
	size, kind := r.tally.listedBytes, lossKind{f, served}
	switch {
	case size < listedBytes, size < 2*listedBytes && f.Core:
		return true
	case size > maxListedBytes && !f.Core, size > 2*maxListedBytes, r.listed[kind]:
		return false
	case r.listed == nil:
		r.listed = map[lossKind]bool{}
	}
	r.listed[kind] = true
	return true
}

// mark is the state of a renderer, to go back to.
type mark struct {
	buf, losses, visits int
	tally               tally
}

func (r *renderer) mark() mark { return mark{len(r.buf), len(r.losses), len(r.visits), r.tally} }

// rollBack undoes all that was rendered since a mark.
func (r *renderer) rollBack(to mark) {
	r.discard(to.buf)
	r.losses, r.visits, r.tally = r.losses[:to.losses], r.visits[:to.visits], to.tally
}

// nullSince replaces what was rendered since a mark with null. Its errors stay, and its stale and fallback values go.
func (r *renderer) nullSince(from mark) {
	r.discard(from.buf)
	kept := slices.DeleteFunc(r.losses[from.losses:], func(l loss) bool { return l.served != "" })
	r.losses, r.visits = r.losses[:from.losses+len(kept)], r.visits[:from.visits]
	r.tally.omittedDegraded = from.tally.omittedDegraded
	r.buf = append(r.buf, "null"...)
}

// omitted returns extensions.omitted, which does not Exist when every loss is listed.
func (t tally) omitted() value.Value {
	if t.omittedErrors+t.omittedDegraded == 0 {
		return value.Value{}
	}
	return value.NewObject(
		value.Pair{Name: "errors", Value: value.NewInt(int64(t.omittedErrors))},
		value.Pair{Name: "degraded", Value: value.NewInt(int64(t.omittedDegraded))},
	)
}
