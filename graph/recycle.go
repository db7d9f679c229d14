package graph

import (
	"slices"

	"github.com/mainstay/mainstay/internal/schema"
)

// recycle gives up the memory of an execution's replies, when it is certain that
// nothing else can see them: every call has returned, and none was of a kind
// that lives on, with its reply or its parent, after returning.
func (fs *flights) recycle() {
	if fs.outlived || len(fs.boarding) > 0 || slices.ContainsFunc(fs.open, func(f *flight) bool { return f.stage != landed }) {
		return
	}
	for _, f := range fs.open {
		if f.reply != nil {
			f.reply.Document.Recycle()
		}
	}
}

// outlives reports whether any part of a field's call may go on, or be kept, once it has returned.
func outlives(def *schema.Field) bool {
	switch def.Source.(type) {
	case *schema.HTTP, *schema.GraphQL, *schema.GRPC:
		return def.IsWrite() || def.Cache != nil || def.Hedge > 0 || def.Batch != nil && def.Batch.Window > 0
	}
	return true
}
