package upstream

import (
	"context"
	"fmt"
	"net/http"

	"github.com/mainstay/mainstay/resolvers"
)

const maxRedirects = 5

// Response is a service's answer, whatever its status.
type Response struct {
	Status int
	// Body is decompressed, and has no byte order mark.
	Body []byte
	// Header is set when the request asked for it, or the status is not 2xx.
	Header http.Header
	ETag   string
}

// OK reports whether a status is 2xx.
func OK(status int) bool { return status/100 == 2 }

// Do sends a request and reads the whole answer by ctx's deadline. When it was
// the body that failed, the Response beside the error has its Status and Header.
//
// fasthttp parses the answer, but the connections are ours. Its client resends on
// its own, and can say neither whether a failed request was sent nor whether an
// idle connection is still open, and the fate of a write turns on both.
func (s *Service) Do(ctx context.Context, r *Request) (response Response, err *resolvers.Error) {
	for hops := 0; ; hops++ {
		attempt := func(in *Instance) (bool, *resolvers.Error) {
			response, err = s.exchange(ctx, r, in)
			return err != nil || response.Status >= http.StatusInternalServerError, err
		}
		if r.pinned != nil {
			_, err = attempt(r.pinned)
		} else {
			err = s.cluster.try(ctx, attempt)
		}
		if err != nil || response.Status/100 != 3 || r.Write || !s.Settings.Redirects || response.Header.Get("Location") == "" {
			return response, err
		}
		if r, err = s.redirect(r, &response, hops); err != nil {
			return Response{}, err
		}
	}
}

// redirect returns the request that a 3xx asks for, after so many earlier ones.
func (s *Service) redirect(r *Request, response *Response, hops int) (*Request, *resolvers.Error) {
	next, refusal := s.Follow(r, response.Header.Get("Location"))
	if hops == maxRedirects {
		refusal = fmt.Errorf("more than %d redirects", maxRedirects)
	}
	if refusal != nil {
		return nil, resolvers.Wrap(resolvers.UpstreamError, refusal)
	}
	if response.Status == http.StatusSeeOther {
		next.Method, next.ContentType, next.Body = http.MethodGet, "", ""
	}
	return next, nil
}
