package upstream

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/transport"
)

// Request is an HTTP request to whichever instance is next. Sending it does not change it.
type Request struct {
	Method string
	// Target is the escaped path and query that follow the service's url, or "" for the url itself.
	Target string
	// Rooted is set when Target starts at the host and not after the base path.
	Rooted bool
	// Headers replace any of the same name that the service would get otherwise.
	Headers transport.Headers
	// Accept is application/json when it is "".
	Accept, ContentType, Body string
	Caller                    *resolvers.Caller
	Meter                     *budget.Meter
	// Write, Stream and Keep are as in [transport.Request].
	Write, Stream bool
	Keep          transport.Keep

	// pinned is the one instance to ask, when a link named it.
	pinned *Instance
}

// appendHeaders appends all the headers of a request. The field's replace the
// service's and the caller's, which replace the gateway's defaults.
func (s *Service) appendHeaders(ctx context.Context, dst transport.Headers, r *Request, in *Instance) transport.Headers {
	if s.staticValue("Host") == "" {
		dst = append(dst, transport.Header{Name: "Host", Value: in.url.Host})
	}
	dst = append(dst, r.Headers...)
	s.EachHeader(ctx, r.Caller, func(name, value string) {
		if !r.Headers.Has(name) {
			dst = append(dst, transport.Header{Name: name, Value: value})
		}
	})
	encoding := "gzip"
	if r.Stream {
		encoding = "identity" // a compressor would hold events back until its buffer filled
	}
	for _, h := range [...]transport.Header{
		{Name: "User-Agent", Value: "mainstay"}, {Name: "Authorization", Value: in.basicAuth}, {Name: "Content-Type", Value: r.ContentType},
		{Name: "Accept", Value: cmp.Or(r.Accept, "application/json")}, {Name: "Accept-Encoding", Value: encoding},
	} {
		if h.Value != "" && !dst.Has(h.Name) {
			dst = append(dst, h)
		}
	}
	return dst
}

// target returns the request's whole path and query at this instance.
func (in *Instance) target(r *Request) string {
	if r.Target == "" {
		return in.url.RequestURI()
	}
	target := r.Target
	if !r.Rooted {
		target = in.base + target
	}
	switch query := in.url.RawQuery; {
	case query == "" || r.Rooted && strings.Contains(target, query):
		return target
	case strings.Contains(target, "?"):
		return target + "&" + query
	default:
		return target + "?" + query
	}
}

func basicAuth(user *url.Userinfo) string {
	if user == nil {
		return ""
	}
	password, _ := user.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
}

// Follow returns r aimed at a link that its reply gave. It refuses another origin.
func (s *Service) Follow(r *Request, location string) (*Request, error) {
	all := s.all()
	link, err := url.Parse(location)
	if err != nil || location == "" || len(all) == 0 {
		return nil, errors.New("the service's link is not a URL")
	}
	from, next := all[0], *r
	if link.Host != "" || link.Scheme != "" {
		link = from.url.ResolveReference(link)
		named := func(in *Instance) bool { return in.url.Scheme == link.Scheme && in.address == address(link) }
		if at := slices.IndexFunc(all, named); at >= 0 {
			next.pinned = all[at] // what the link names may exist only there
		} else if from.url.Scheme != link.Scheme || address(from.url) != address(link) {
			return nil, errors.New("the service's link leads to another origin, " + link.Scheme + "://" + link.Host)
		}
	}
	current, err := url.ParseRequestURI(from.target(r))
	if err != nil {
		return nil, errors.New("the request's own URL is not valid")
	}
	next.Target, next.Rooted = strings.ReplaceAll(current.ResolveReference(link).RequestURI(), " ", "%20"), true
	return &next, nil
}

var longWord = regexp.MustCompile(`[^\s"'\\,;:=&?/<>(){}\[\]]{6,}`)

// Excerpt returns the start of a service's reply, fit for the log: any long
// word that was in the request is left out, since services echo keys and tokens.
func (s *Service) Excerpt(r *Request, reply string) string {
	sent := []string{r.Target, r.Body}
	s.forwarded(r.Caller, s.forward, func(_, value string) { sent = append(sent, value) })
	for _, h := range r.Headers {
		sent = append(sent, h.Value)
	}
	sent = append(sent, s.ownCredentials()...)
	for _, u := range s.urls {
		sent = append(sent, u.String())
	}
	if decoded, err := url.PathUnescape(r.Target + " " + r.Body); err == nil {
		sent = append(sent, decoded)
	}
	return excerpt(reply, sent...)
}

func excerpt(reply string, sent ...string) string {
	const size = 300
	return strconv.Quote(longWord.ReplaceAllStringFunc(reply[:min(len(reply), size)], func(found string) string {
		bare := strings.Trim(found, ".!")
		if slices.ContainsFunc(sent, func(text string) bool { return strings.Contains(text, bare) }) {
			return "***"
		}
		return found
	}))
}
