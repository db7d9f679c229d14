package rest

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/transport"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

// request is a prepared @http call.
type request struct {
	resolver *Resolver
	in       resolvers.Input
	key      string
	message  upstream.Request
	// followed is set when a link led to it.
	followed bool
}

var _ interface {
	resolvers.Request
	resolvers.LinkPager
	resolvers.Sized
	resolvers.Subscriber
} = (*request)(nil)

func (q *request) Key() string {
	if q.message.Write || q.resolver.source.ReturnHeaders != nil {
		return ""
	}
	return q.key
}

func (q *request) Size() int { return len(q.key) }

func (q *request) Credentials() string {
	return q.resolver.service.Credentials(q.in.Caller)
}

func (q *request) Send(ctx context.Context) (*resolvers.Reply, error) {
	return upstream.RenewingToken(ctx, q.resolver.service.Service, q.send)
}

func (q *request) send(ctx context.Context) (*resolvers.Reply, error) {
	response, failure := q.resolver.service.Do(ctx, &q.message)
	for _, name := range q.resolver.source.ReturnHeaders {
		if q.message.Write {
			q.in.Caller.Returned.Add(name, response.Header.Values(name)...)
		} else if !q.resolver.field.IsWrite() { // a write's polls return nothing
			q.in.Caller.Returned.Renew(name, response.Header.Values(name)...)
		}
	}
	reply, failure := q.toReply(&response, failure)
	if failure != nil {
		return nil, q.withRoute(failure)
	}
	return reply, nil
}

func (q *request) Read(reply *resolvers.Reply) value.Value {
	if slices.Contains(q.resolver.source.NullOn, reply.Status) {
		return value.Value{}
	}
	return upstream.Select(q.resolver.source.Select, &q.in, reply.Body, reply.Response)
}

func (q *request) Follow(location string) (resolvers.Request, error) {
	message, err := q.resolver.service.Follow(&q.message, location)
	if err != nil {
		return nil, q.withRoute(resolvers.Wrap(resolvers.BadUpstreamData, err))
	}
	next := &request{resolver: q.resolver, in: q.in, message: *message, followed: true}
	next.in.ETag = ""
	m := &next.message
	m.Method, m.ContentType, m.Body, m.Write = http.MethodGet, "", "", false
	m.Headers = slices.DeleteFunc(slices.Clone(m.Headers), func(h transport.Header) bool {
		return strings.HasPrefix(h.Name, "If-") || h.Name == "Idempotency-Key" || h.Name == "Content-Type"
	})
	return next, nil
}
