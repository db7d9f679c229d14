package cache

import (
	"cmp"
	"errors"
	"slices"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// result is how a call ended: with a reply or an error.
type result struct {
	reply *resolvers.Reply
	err   error
}

func resultOf(reply *resolvers.Reply, err error) result { return result{reply, err} }

func (r result) item(call *resolvers.Call, i int) value.Value {
	if r.err != nil {
		return value.Fail(r.err)
	}
	return call.Item(r.reply, i)
}

// wholeFailure returns the failure of the call as a whole, even if `nullOn` made it a null. In a batch, any one key may have caused it.
func (r result) wholeFailure() *resolvers.Error {
	if r.err != nil {
		return resolvers.AsError(r.err)
	}
	return r.reply.NullCause
}

// items puts a call's reply together from several results.
type items struct {
	call  *resolvers.Call
	reply resolvers.Reply
}

func newItems(call *resolvers.Call) *items {
	return &items{call: call, reply: resolvers.Reply{Items: make([]value.Value, call.Len())}}
}

// set takes item i from r's item at. A parent's value is delivered to the page at once.
func (s *items) set(i int, r result, at int) {
	v := r.item(s.call, at)
	if s.reply.Items[i] = v; r.err == nil {
		s.reply.Partial, s.reply.NullCause = s.reply.Partial || r.reply.Partial, cmp.Or(s.reply.NullCause, r.reply.NullCause)
	}
	if in := s.call.Input; in.Keys == nil && in.Info != nil && in.ParentIndexes != nil && v.Err() == nil {
		in.Info.Deliver(in.ParentIndexes[i], v)
	}
}

// setAll takes the result of a call for the given items.
func (s *items) setAll(indexes []int, r result) {
	for at, i := range indexes {
		s.set(i, r, at)
	}
}

// result returns the items, or their error when all have the same.
func (s *items) result() result {
	first := s.reply.Items[0].Err()
	isTimeout := func(err error) bool { return err != nil && resolvers.AsError(err).Code == resolvers.Timeout }
	differs := func(v value.Value) bool {
		return !errors.Is(v.Err(), first) && (!isTimeout(first) || !isTimeout(v.Err()))
	}
	if first != nil && !slices.ContainsFunc(s.reply.Items, differs) {
		return result{err: first}
	}
	return result{reply: &s.reply}
}
