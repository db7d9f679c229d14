// Package resolvers defines how a field is filled by a call.
//
// Every kind of source is a [Resolver], which turns parents into a [Request]
// without any I/O. The executor wraps that in a [Call] and hands it to a [Guard],
// which decides whether, when and how often the request is sent. So timeouts,
// breakers, caching and keyed writes are written once and hold for every source.
package resolvers

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"time"

	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
)

// Resolver fills one field. It is safe for concurrent use.
type Resolver interface {
	Traits() Traits
	// Prepare builds the request for in, and must not block. It may keep in. A nil
	// request with no error means that there is nothing to ask, and the field is
	// null; [ErrNoRows] means the same, with a list or a connection empty.
	Prepare(in Input) (Request, error)
}

// HealthChecker is a [Resolver] that can ask whether its service is up.
type HealthChecker interface {
	// CheckHealth asks the service's `health` path, without any caller's credentials, and
	// returns by ctx's deadline. It returns nil for a healthy service, and for one with no
	// such setting. Any error is UNAVAILABLE and [Unsent].
	CheckHealth(ctx context.Context) *Error
}

// ValueWithoutCall returns a field's value when [Resolver.Prepare] gave err, which may be nil, and no request.
func ValueWithoutCall(field *schema.Field, err error) value.Value {
	switch noRows := errors.Is(err, ErrNoRows); {
	case noRows && field.Def.Type.Elem != nil:
		return value.NewList(nil)
	case noRows && field.Connection != nil:
		return emptyConnection
	case noRows || err == nil:
		return value.Value{}
	}
	return value.Fail(err)
}

var emptyConnection = value.FromJSON([]byte(`{"edges":[],"nodes":[],"totalCount":0,"pageInfo":{"hasNextPage":false,"hasPreviousPage":false}}`))

// Traits tell the executor how to drive a resolver.
type Traits struct {
	// ManyParents is set when one request serves many parents and answers with
	// [Reply.Items]. Otherwise Prepare gets one parent at a time.
	ManyParents bool
	// Eager is set when nothing is saved by waiting for more parents.
	Eager bool
	// IgnoresParent is set when a request depends on its parent only through $keys.
	IgnoresParent bool
	// ParentMembers, unless it is nil, names all that a request and the reading of its reply take from the parent.
	ParentMembers []string
	// SnakeCase is set when the replies' keys are in snake_case.
	SnakeCase bool
	// Identifier tells callers apart as the requests' credentials do. It is nil when those take nothing from a caller.
	Identifier *Identifier
}

// KeyOrigin is what a key of a batch was first made from.
type KeyOrigin struct{ Parent, Args value.Value }

// Input is all that a request is made from.
type Input struct {
	Caller *Caller
	// Args is the field's coerced arguments: an object in the schema's order,
	// with defaults filled in and omitted arguments absent.
	Args value.Value
	// Parents holds at least one parent. That of a root field is null.
	Parents []value.Value
	// Keys holds the distinct keys of a @batch call, none of them null.
	Keys []value.Value
	// KeyOrigins has an item for each key, if the field's cache tags read the parent or the arguments.
	KeyOrigins []KeyOrigin
	// Page is $page, which @connection sets for the source beneath it.
	Page value.Value
	// Info is nil for a call that is not part of a running operation, such as a queued write.
	Info ResolveInfo
	// ParentIndexes holds, for each of Parents, the number by which Info knows it.
	ParentIndexes []int
	// Core tells whether the field is core here, for a resolver that makes calls of its own.
	Core bool

	// Meter charges the call's memory and expressions to its request. It is nil for a write.
	Meter *budget.Meter
	// ETag asks a read to answer [Reply.NotModified] if this version is still current.
	ETag string
	// Callback is $callback, and WriteKey the key to send to a service that deduplicates.
	Callback, WriteKey string
}

// Env returns the variables for expressions about one parent. Those that cost
// something to build are left null unless uses names them.
func (in *Input) Env(parent value.Value, uses expr.Inputs) expr.Env {
	env := in.Caller.Env(in.Args, parent, uses)
	env.Meter, env.Page = in.Meter, in.Page
	if uses&expr.Keys != 0 {
		env.Keys = value.NewList(in.Keys)
	}
	if in.Callback != "" {
		env.Callback = value.NewString(in.Callback)
	}
	return env
}

var anyKeys = []value.Value{value.NewInt(0)}

// WithoutKeys returns the input with placeholder keys, to compare requests apart from their keys.
func (in Input) WithoutKeys() Input {
	in.Keys = anyKeys
	return in
}

// Request is one prepared message to a service.
type Request interface {
	// Key is equal for two requests of one caller exactly when one's reply serves
	// the other, even across fields. "" means never share. It may hold secrets.
	Key() string
	// Credentials is all else that the request takes from the caller, such as
	// forwarded headers and cookies, or "" when there is nothing. It holds secrets.
	Credentials() string
	// Send makes one attempt and returns by ctx's deadline. A read may be sent
	// several times, even at once; a write is put on the wire at most once per Send,
	// and again only if the service refused the gateway's access token. The error is an [*Error].
	Send(ctx context.Context) (*Reply, error)
	// Read picks this field's value out of a reply without Items, which may have
	// come from another request with the same Key. It returns a failed value when it cannot.
	Read(reply *Reply) value.Value
}

// Sized is a [Request] that can be much larger than its arguments. A write has no Key
// by whose length the executor could charge for its memory, so it is charged for this.
type Sized interface{ Size() int }

// Subscriber is the [Request] of a Subscription field.
type Subscriber interface {
	// Subscribe opens the stream, which lasts until ctx ends or the loop over it is left.
	Subscribe(ctx context.Context) (Events, error)
}

// Events yields a subscription's values, read as its field wants them. It reads
// from its source only as fast as it is consumed. A failed value is one bad
// event, or, when it is the last, the reason that the stream broke.
type Events = iter.Seq[value.Value]

// Follower is a [Request] whose service can point to another resource: the next
// page of a batch, or the status of an accepted write.
type Follower interface {
	// Follow returns a read of location with the same credentials. It refuses another origin.
	Follow(location string) (Request, error)
}

// LinkPager is a [Follower] that can come back to a linked page in a later call, without the link.
type LinkPager interface {
	Follower
	// Bookmark returns the part of a link in this request's reply that says where the
	// next page begins, and reports whether that is enough to ask for the page.
	Bookmark(link string) (bookmark string, ok bool)
	// Resume returns this request for a bookmarked page. A client may have written
	// the bookmark, so Resume refuses one that could change anything else.
	Resume(bookmark string) (_ Request, ok bool)
}

// Replayer is a write's [Request] whose value depends on the client's selection.
type Replayer interface {
	// Replay reads the stored JSON of an earlier request's value through this one's selection.
	Replay(stored value.Value) value.Value
}

// Reply is a successful answer. It is shared, so nobody changes it.
type Reply struct {
	// Body is the answer before `select`.
	Body value.Value
	// Items, when it is not nil, holds a finished value for each key of a batch,
	// or else for each parent, and takes the place of Body.
	Items []value.Value
	// Partial is set when there is a failure deep inside a value, so the reply must not be cached.
	Partial bool
	// Document is the parsed answer, whose memory belongs to whoever is given the Reply. The
	// executor recycles it. A guard that keeps or shares a reply hands out [Reply.Shared] instead.
	Document value.Value
	// Status is the HTTP status, or 0 for other sources.
	Status int
	// NullCause is the failure that `nullOn` turned into this null reply, or nil.
	NullCause *Error
	// HasNextLink is set, for a batch that has no `next`, when a Link header names a next page.
	HasNextLink bool
	// Response is $response. A source fills it only when the schema may read it.
	Response value.Value

	// ETag is set for fields with @cache. NotModified answers [Input.ETag].
	ETag        string
	NotModified bool
	// CacheControl is set for fields whose calls are shared.
	CacheControl CacheControl
	// PublicUntil is set by the cache when it would give the reply to any caller without credentials, until that time.
	PublicUntil time.Time
	// Header is set for @async fields and their polls, which need Location and Retry-After.
	Header http.Header
}

// Size estimates the memory that holding the reply keeps in use, apart from Go values.
func (r *Reply) Size() int {
	if r.Document.Exists() {
		return r.Document.Retained()
	}
	return value.Footprint(r.Body) + value.Footprint(r.Items...)
}

// Shared returns the reply without its Document, so that no holder recycles what others still read.
func (r *Reply) Shared() *Reply {
	if !r.Document.Exists() {
		return r
	}
	shared := *r
	shared.Document = value.Value{}
	return &shared
}

// Item returns the value of item i for a request that the reply answers.
func (r *Reply) Item(request Request, i int) value.Value {
	if r.Items != nil {
		return r.Items[i]
	}
	return request.Read(r)
}
