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

// isPrivate reports whether the reply may go only to the request that it was sent for.
func (r result) isPrivate() bool { return r.err == nil && r.reply.CacheControl&resolvers.Private != 0 }

// items puts a call's reply together from several results.
type items struct {
	call  *resolvers.Call
	reply resolvers.Reply
	added int
}

func newItems(call *resolvers.Call) *items {
	return &items{call: call, reply: resolvers.Reply{Items: make([]value.Value, call.Len())}}
}

// add takes item i from r's item at.
func (s *items) add(i int, r result, at int) value.Value {
	all, part := &s.reply, r.reply
	if r.err != nil {
		part = &resolvers.Reply{}
	}
	if s.added++; s.added == 1 || part.PublicUntil.Before(all.PublicUntil) {
		all.PublicUntil = part.PublicUntil
	}
	all.Partial, all.NullCause, all.CacheControl = all.Partial || part.Partial, cmp.Or(all.NullCause, part.NullCause), all.CacheControl|part.CacheControl
	all.Items[i] = r.item(s.call, at)
	return all.Items[i]
}

// set is add, and also delivers a parent's value to the page at once, unless it is the last.
func (s *items) set(i int, r result, at int) {
	v := s.add(i, r, at)
	if in := s.call.Input; in.Keys == nil && in.Info != nil && in.ParentIndexes != nil && v.Err() == nil && s.added < s.call.Len() {
		in.Info.Deliver(in.ParentIndexes[i], v)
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
