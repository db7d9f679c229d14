package upstream

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mainstay/mainstay/resolvers"
)

// Request is an HTTP request to whichever instance is next. Sending it does not change it.
type Request struct {
	Method string
	// Target is the escaped path and query that follow the service's url, or "" for the url itself.
	Target string
	// Headers replace any of the same name that the service would get otherwise.
	Headers           Headers
	ContentType, Body string
	Caller            *resolvers.Caller
	// Write is set when the request must reach the service at most once.
	Write bool
	// KeepHeader and KeepETag ask for those members of the [Response], and
	// KeepLinks for its Header only if there is a Link in it.
	KeepHeader, KeepETag, KeepLinks bool

	// rooted is set when Target starts at the host and not after the base path.
	rooted bool
	// pinned is the one instance to ask, when a link named it.
	pinned *Instance
}

// appendRequest appends the request in HTTP/1.1. Every part was escaped or checked when it was made.
func (s *Service) appendRequest(ctx context.Context, dst []byte, r *Request, in *Instance, accept, encoding string) []byte {
	dst = append(in.appendTarget(append(append(dst, r.Method...), ' '), r), " HTTP/1.1\r\n"...)
	standard := [...]Header{
		{"Host", in.url.Host}, {"User-Agent", "mainstay"}, {"Accept", accept}, {"Accept-Encoding", encoding},
		{"Content-Type", r.ContentType}, {"Authorization", basicAuth(in.url.User)},
	}
	add := func(name, value string) {
		for i := range standard {
			if standard[i].Name == name {
				standard[i].Value = ""
			}
		}
		dst = appendLine(dst, name, value)
	}
	if !s.static.has("Host") {
		add("Host", in.url.Host)
	}
	for _, h := range r.Headers {
		add(h.Name, h.Value)
	}
	s.EachHeader(ctx, r.Caller, func(name, value string) {
		if !r.Headers.has(name) {
			add(name, value)
		}
	})
	for _, h := range standard {
		if h.Value != "" {
			dst = appendLine(dst, h.Name, h.Value)
		}
	}
	if r.Body != "" || r.Method != http.MethodGet {
		dst = append(strconv.AppendInt(append(dst, "Content-Length: "...), int64(len(r.Body)), 10), "\r\n"...)
	}
	return append(append(dst, "\r\n"...), r.Body...)
}

func (in *Instance) appendTarget(dst []byte, r *Request) []byte {
	if r.Target == "" {
		return append(dst, in.url.RequestURI()...)
	}
	if !r.rooted {
		dst = append(dst, in.base...)
	}
	dst = append(dst, r.Target...)
	switch query := in.url.RawQuery; {
	case query == "" || r.rooted && strings.Contains(r.Target, query):
		return dst
	case strings.Contains(r.Target, "?"):
		return append(append(dst, '&'), query...)
	default:
		return append(append(dst, '?'), query...)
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
	all := s.cluster.all()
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
	current, err := url.ParseRequestURI(string(from.appendTarget(nil, r)))
	if err != nil {
		return nil, errors.New("the request's own URL is not valid")
	}
	next.Target, next.rooted = strings.ReplaceAll(current.ResolveReference(link).RequestURI(), " ", "%20"), true
	return &next, nil
}

var word = regexp.MustCompile(`[^\s"'\\,;:=&?/<>(){}\[\]]{6,}`)

// Excerpt returns the start of what a service said, fit for the log: any long
// word that was in the request is left out, since services echo keys and tokens.
func (s *Service) Excerpt(r *Request, said string) string {
	const size = 300
	sent := []string{r.Target, r.Body}
	s.forwarded(r.Caller, s.forward, func(_, value string) { sent = append(sent, value) })
	for _, h := range slices.Concat(r.Headers, s.static) {
		sent = append(sent, h.Value)
	}
	for _, u := range s.cluster.urls {
		sent = append(sent, u.String(), basicAuth(u.User))
	}
	if decoded, err := url.PathUnescape(r.Target + " " + r.Body); err == nil {
		sent = append(sent, decoded)
	}
	return strconv.Quote(word.ReplaceAllStringFunc(said[:min(len(said), size)], func(found string) string {
		bare := strings.Trim(found, ".!")
		if slices.ContainsFunc(sent, func(text string) bool { return strings.Contains(text, bare) }) {
			return "***"
		}
		return found
	}))
}
