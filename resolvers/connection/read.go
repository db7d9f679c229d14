package connection

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mainstay/mainstay/internal/buffer"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// maxPages is how many pages one call may read.
const maxPages = 100

// Send reads pages until it has `first` rows and knows whether more follow. It stops early, with
// fewer rows, rather than run into its timeout: a large `first` must not look like a slow service.
func (q *request) Send(ctx context.Context) (*resolvers.Reply, error) {
	timeout := q.field.TimeoutFor(q.in.Core)
	if deadline, ok := ctx.Deadline(); ok {
		timeout = min(timeout, time.Until(deadline))
	}
	halfway := time.Now().Add(timeout / 2)

	r := &result{cursors: q.cursors, start: q.start, end: q.start, toSkip: q.start.skip, nodes: buffer.Get()}
	defer r.nodes.Release()
	current := visit{page: q.start.page, request: q.Request, resumable: true, announced: true}
	for count := 1; ; count++ {
		reply, err := current.request.Send(ctx)
		switch {
		case err != nil && !current.announced && resolvers.AsError(err).Code == resolvers.NotFound:
			return r.reply(false), nil // which is how some services say that the list has ended
		case err != nil && count == 1:
			return nil, q.blameCursor(err)
		case err != nil:
			return nil, err
		case reply.NullCause != nil && count == 1 && current.number == 1:
			return &resolvers.Reply{Status: reply.Status, NullCause: reply.NullCause, CacheControl: reply.CacheControl}, nil
		}
		r.cacheControl |= reply.CacheControl
		got, err := q.parse(current, reply)
		if err != nil {
			return nil, resolvers.BadData(err)
		}
		if !got.total.IsNull() {
			r.total = got.total
		}
		if current.resumable && got.count > 0 {
			r.moveTo(current.page)
		}
		taken := len(*r.nodes)
		rowsLeft := r.take(got.rows, q.first)
		reply.Document.Recycle()
		if err := q.in.Meter.Memory(len(*r.nodes) - taken); err != nil {
			return nil, resolvers.Coded(err)
		}
		if rowsLeft || got.more == none {
			return r.reply(rowsLeft), nil
		}

		if current, err = q.following(current, got); err != nil {
			return nil, resolvers.BadData(err)
		}
		enough := len(r.edges) == q.first && r.toSkip == 0 && current.announced
		if enough || count == maxPages || time.Now().After(halfway) || q.in.Meter.Call() != nil {
			if current.resumable {
				r.moveTo(current.page)
			} else if !enough && len(r.edges) == 0 && r.end.number == q.start.number {
				return nil, resolvers.Errorf(resolvers.LimitExceeded, "The cursor is too far into the list: %d pages did not reach it.", count)
			}
			return r.reply(true), nil
		}
	}
}

// visit is a page that is about to be read.
type visit struct {
	page
	request resolvers.Request
	// resumable is set when a cursor can name the page. One that only a link leads to is reached from an earlier page.
	resumable bool
	// announced is set when the service or the client has said that the page exists.
	announced bool
}

// following returns the page after current, whose contents are got.
func (q *request) following(current visit, got contents) (next visit, err error) {
	next = visit{
		page:      page{number: current.number + 1, offset: current.offset + got.count, previous: got.checksum},
		resumable: true, announced: got.more == some,
	}
	linked, _ := current.request.(resolvers.LinkPager)
	switch q.spec.Paging {
	case schema.ByLink:
		var bookmark string
		bookmark, next.resumable = linked.Bookmark(got.next.Text())
		next.token = value.NewString(bookmark)
	case schema.ByToken:
		next.token = got.next
	case schema.ByCount:
	}
	if size := len(next.token.String()); size > maxToken {
		return next, fmt.Errorf("next: the token has %d bytes, and a cursor holds at most %d", size, maxToken)
	}
	if q.spec.Paging == schema.ByLink {
		next.request, err = linked.Follow(got.next.Text())
	} else if next.request, err = q.prepare(next.page); next.request == nil && err == nil {
		err = errors.New("the request for the next page reads a value that is null")
	}
	return next, err
}
