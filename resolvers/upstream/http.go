package upstream

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/transport"
)

const maxRedirects = 5

// Do sends a request to one of the service's instances, and follows redirects if the
// settings say so. The results are those of [transport.Transport.RoundTrip].
func (s *Service) Do(ctx context.Context, r *Request) (response transport.Response, err *resolvers.Error) {
	for hops := 0; ; hops++ {
		attempt := func(in *Instance) (bool, *resolvers.Error) {
			response, err = s.send(ctx, r, in)
			return err != nil && err.IsServiceFault() || response.Status >= http.StatusInternalServerError, err
		}
		if r.pinned == nil {
			err = s.Try(ctx, attempt)
		} else if _, err = s.awaitToken(ctx); err == nil {
			_, err = attempt(r.pinned)
		}
		if err != nil || response.Status/100 != 3 || r.Write || r.Stream || !s.Settings.Redirects || response.Header.Get("Location") == "" {
			return response, err
		}
		if r, err = s.redirect(r, &response, hops); err != nil {
			return transport.Response{}, err
		}
	}
}

var headerLists = sync.Pool{New: func() any { return new(transport.Headers) }}

func (s *Service) send(ctx context.Context, r *Request, in *Instance) (transport.Response, *resolvers.Error) {
	headers, _ := headerLists.Get().(*transport.Headers)
	defer headerLists.Put(headers)
	*headers = s.appendHeaders(ctx, (*headers)[:0], r, in)
	return in.transport.RoundTrip(ctx, transport.Request{
		Method: r.Method, Target: in.target(r), Headers: *headers, Body: r.Body,
		Write: r.Write, Stream: r.Stream, Keep: r.Keep, Limit: s.ReplyLimit, Meter: r.Meter,
	})
}

// redirect returns the request that a 3xx asks for, after so many earlier ones.
func (s *Service) redirect(r *Request, response *transport.Response, hops int) (*Request, *resolvers.Error) {
	next, err := s.Follow(r, response.Header.Get("Location"))
	if hops == maxRedirects {
		err = fmt.Errorf("more than %d redirects", maxRedirects)
	}
	if err != nil {
		return nil, resolvers.Wrap(resolvers.UpstreamError, err)
	}
	if response.Status == http.StatusSeeOther {
		next.Method, next.ContentType, next.Body = http.MethodGet, "", ""
	}
	return next, nil
}
