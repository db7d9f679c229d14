package cases

import (
	"slices"
	"strings"

	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/value"
)

// A request's verb is an HTTP method, or one of these.
const (
	// verbGraphQL asks for one root field, and verbEntity for one of a subgraph's entities.
	verbGraphQL = "GRAPHQL"
	verbEntity  = "ENTITY"
	verbGRPC    = "GRPC"
)

var (
	httpMethods = []string{"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"}
	otherVerbs  = []string{verbGraphQL, verbEntity, verbGRPC}
)

// route says what a request is for.
type route struct{ service, verb, target string }

// request is one thing that a service is asked for.
type request struct {
	route
	// input is a field's arguments, an entity's key or a gRPC message. It does not exist for plain HTTP.
	input value.Value
}

// String returns the request as a case names it.
func (r request) String() string {
	text := r.service + " " + r.verb + " " + r.target
	if input := r.input.String(); r.input.Exists() && input != "{}" {
		text += " " + input
	}
	return text
}

// pattern is a line that names requests. Its input needs only some of their members.
type pattern struct {
	request
	line int
}

func (p *parser) pattern(l line) pattern {
	const example = `Write a request as in "catalog GET /products/1". A reply's own lines are indented.`
	service, rest := cutWord(l.text)
	verb, rest := cutWord(rest)
	target, input := cutWord(rest)
	named := pattern{request: request{route: route{service, strings.ToUpper(verb), target}}, line: l.number}
	switch isHTTP := slices.Contains(httpMethods, named.verb); {
	case !isHTTP && !slices.Contains(otherVerbs, named.verb):
		hint := problem.DidYouMean(verb, slices.Values(slices.Concat(httpMethods, otherVerbs)), example)
		p.fail(l.number, problem.OddCharacter(l.text, hint), "%q is not a request", l.text)
	case target == "":
		p.fail(l.number, example, "%q does not say what is asked for", l.text)
	case isHTTP && target[0] != '/':
		p.fail(l.number, "Start at the root of the service's host, as in /v1/products.", "%q is not a path", target)
	case isHTTP && input != "":
		p.fail(l.number, "Write a space in a URL as %20, and the reply indented on the next line.", "%q follows the path", input)
	case input != "":
		named.input = p.object([]line{{number: l.number, text: input}})
	}
	return named
}

func (p pattern) matches(r request) bool {
	return p.route == r.route && (!p.input.Exists() || contains(r.input, p.input))
}

// closest returns the index of the pattern that matches with the most detail, or -1. Of equals, it takes the last.
func closest[T interface{ asPattern() pattern }](candidates []T, r request) int {
	best, detail := -1, 0
	for i, candidate := range candidates {
		if p := candidate.asPattern(); p.matches(r) && len(p.String()) >= detail {
			best, detail = i, len(p.String())
		}
	}
	return best
}

func (p pattern) asPattern() pattern { return p }

// contains reports whether whole has all the members of part. Scalars are compared as text, since an ID may be 1 or "1".
func contains(whole, part value.Value) bool {
	switch part.Kind() {
	case value.Object:
		for name, member := range part.Members() {
			if !contains(whole.Get(name), member) {
				return false
			}
		}
		return whole.Kind() == value.Object
	case value.List:
		for i, item := range part.Items() {
			if i >= whole.Len() || !contains(whole.Index(i), item) {
				return false
			}
		}
		return whole.Kind() == value.List && whole.Len() == part.Len()
	default:
		return whole.IsNull() == part.IsNull() && whole.Text() == part.Text()
	}
}
