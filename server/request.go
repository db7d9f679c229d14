package server

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// request is one operation as it came over the wire, on any transport.
type request struct {
	graph.Request
	// documentID names a persisted document, by any of the names that clients give it.
	documentID string
}

// decodeRequest reads a request's parameters from a JSON object.
func decodeRequest(params value.Value) (request, *refusal) {
	if params.Kind() != value.Object {
		return request{}, malformed("A request must be a JSON object, not %s.", params.Kind())
	}
	var wrong *refusal
	member := func(object value.Value, name string, kind value.Kind) value.Value {
		v := object.Get(name)
		if got := v.Kind(); got != kind && got != value.Null && wrong == nil {
			wrong = malformed("%q must be %s, not %s.", name, kind, got)
		}
		return v
	}
	text := func(object value.Value, name string) string {
		if v := member(object, name, value.String); v.Kind() == value.String {
			return v.Text()
		}
		return ""
	}

	req := request{Request: graph.Request{
		Query:         text(params, "query"),
		OperationName: text(params, "operationName"),
		Variables:     member(params, "variables", value.Object),
		Extensions:    member(params, "extensions", value.Object),
	}}
	hash := text(member(req.Extensions, "persistedQuery", value.Object), "sha256Hash")
	req.documentID = cmp.Or(hash, text(params, "documentId"), text(params, "doc_id"))
	if wrong == nil && req.Query == "" && req.documentID == "" {
		wrong = malformed(`The request has no "query".`)
	}
	return req, wrong
}

// readParams returns what an HTTP request sent: an object of parameters, or a batch of them.
func readParams(r *http.Request, limits *config.Limits) (value.Value, *refusal) {
	if r.Method == http.MethodGet {
		if int64(len(r.URL.RawQuery)) > int64(limits.Body) {
			return value.Value{}, tooLarge(limits)
		}
		return urlParams(r.URL.RawQuery)
	}
	if wrong := checkContentType(r.Header); wrong != nil {
		return value.Value{}, wrong
	}
	body, wrong := readBody(r, limits)
	if wrong != nil {
		return value.Value{}, wrong
	}
	params, err := value.Parse(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if err != nil {
		return value.Value{}, malformed("The request's body could not be read: %v.", err)
	}
	return params, nil
}

func urlParams(rawQuery string) (value.Value, *refusal) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return value.Value{}, malformed("The URL's parameters could not be read: %v.", err)
	}
	var members []value.Pair
	for _, name := range [...]string{"query", "operationName", "documentId", "doc_id"} {
		members = append(members, value.Pair{Name: name, Value: value.NewString(query.Get(name))})
	}
	for _, name := range [...]string{"variables", "extensions"} {
		parsed, err := value.Parse([]byte(cmp.Or(query.Get(name), "null")))
		if err != nil {
			return value.Value{}, malformed("%q could not be read: %v.", name, err)
		}
		members = append(members, value.Pair{Name: name, Value: parsed})
	}
	return value.NewObject(members...), nil
}

// checkContentType takes only JSON, which is what keeps forms on other sites out. See [origins].
func checkContentType(header http.Header) *refusal {
	media, params, _ := strings.Cut(first(header, "Content-Type"), ";")
	charset := parameter(params, "charset", "utf-8")
	encoding := first(header, "Content-Encoding")
	switch {
	case !strings.EqualFold(strings.TrimSpace(media), mediaJSON):
		return refuse(http.StatusUnsupportedMediaType, badRequest, "Send the request with \"Content-Type: application/json\".")
	case !strings.EqualFold(charset, "utf-8") && !strings.EqualFold(charset, "utf8"):
		return refuse(http.StatusUnsupportedMediaType, badRequest, "Send the request in UTF-8.")
	case encoding != "" && !strings.EqualFold(encoding, "identity"):
		return refuse(http.StatusUnsupportedMediaType, badRequest, "Send the request without a Content-Encoding.")
	default:
		return nil
	}
}

// trustedLength is the most that is allocated on the word of Content-Length, before the bytes arrive.
const trustedLength = 16 << 10

// readBody returns a buffer of its own: variables refer to it, and calls may outlive the request.
func readBody(r *http.Request, limits *config.Limits) (body []byte, _ *refusal) {
	var err error
	switch limit := int64(limits.Body); {
	case r.ContentLength > limit:
		return nil, tooLarge(limits)
	case r.ContentLength > 0 && r.ContentLength <= trustedLength:
		body = make([]byte, r.ContentLength)
		_, err = io.ReadFull(r.Body, body)
	default:
		if body, err = io.ReadAll(io.LimitReader(r.Body, limit+1)); int64(len(body)) > limit {
			return nil, tooLarge(limits)
		}
	}
	switch {
	case err == nil:
		return body, nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, refuse(http.StatusRequestTimeout, resolvers.LimitExceeded,
			"The request took more than %v to arrive (limits.requestTime).", limits.RequestTime)
	default:
		return nil, malformed("The request's body was cut off.")
	}
}

func tooLarge(limits *config.Limits) *refusal {
	return refuse(http.StatusRequestEntityTooLarge, resolvers.LimitExceeded,
		"The request is larger than %d bytes (limits.body).", limits.Body)
}
