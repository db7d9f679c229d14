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
func decodeRequest(params value.Value) (request, *requestError) {
	if params.Kind() != value.Object {
		return request{}, invalidRequest("A request must be a JSON object, not %s.", params.Kind())
	}
	var err *requestError
	member := func(object value.Value, name string, kind value.Kind) value.Value {
		v := object.Get(name)
		if got := v.Kind(); got != kind && got != value.Null && err == nil {
			err = invalidRequest("%q must be %s, not %s.", name, kind, got)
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
	if err == nil && req.Query == "" && req.documentID == "" {
		err = invalidRequest(`The request has no "query".`)
	}
	return req, err
}

// readParams returns what an HTTP request sent: an object of parameters, or a batch of them.
func (x *exchange) readParams() (value.Value, *requestError) {
	r, limits := x.r, &x.Config.Limits
	if r.Method == http.MethodGet {
		if int64(len(r.URL.RawQuery)) > int64(limits.Body) {
			return value.Value{}, tooLarge(limits)
		}
		return urlParams(r.URL.RawQuery)
	}
	if err := checkContentType(r.Header); err != nil {
		return value.Value{}, err
	}
	body, err := x.readBody()
	if err != nil {
		return value.Value{}, err
	}
	params, syntaxErr := value.Parse(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if syntaxErr != nil {
		return value.Value{}, invalidRequest("The request's body could not be read: %v.", syntaxErr)
	}
	return params, nil
}

func urlParams(rawQuery string) (value.Value, *requestError) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return value.Value{}, invalidRequest("The URL's parameters could not be read: %v.", err)
	}
	var members []value.Pair
	for _, name := range [...]string{"query", "operationName", "documentId", "doc_id"} {
		members = append(members, value.Pair{Name: name, Value: value.NewString(query.Get(name))})
	}
	for _, name := range [...]string{"variables", "extensions"} {
		parsed, err := value.Parse([]byte(cmp.Or(query.Get(name), "null")))
		if err != nil {
			return value.Value{}, invalidRequest("%q could not be read: %v.", name, err)
		}
		members = append(members, value.Pair{Name: name, Value: parsed})
	}
	return value.NewObject(members...), nil
}

// checkContentType takes only JSON, which is what keeps forms on other sites out. See [origins].
func checkContentType(header http.Header) *requestError {
	media, params, _ := strings.Cut(headerValue(header, "Content-Type"), ";")
	charset := parameter(params, "charset", "utf-8")
	encoding := headerValue(header, "Content-Encoding")
	switch {
	case !strings.EqualFold(strings.TrimSpace(media), mediaJSON):
		return newError(http.StatusUnsupportedMediaType, badRequest, "Send the request with \"Content-Type: application/json\".")
	case !strings.EqualFold(charset, "utf-8") && !strings.EqualFold(charset, "utf8"):
		return newError(http.StatusUnsupportedMediaType, badRequest, "Send the request in UTF-8.")
	case encoding != "" && !strings.EqualFold(encoding, "identity"):
		return newError(http.StatusUnsupportedMediaType, badRequest, "Send the request without a Content-Encoding.")
	default:
		return nil
	}
}

// maxPreallocation is the largest Content-Length for which a buffer is allocated before the bytes arrive.
const maxPreallocation = 16 << 10

// readBody returns a buffer of its own: variables refer to it, and calls may outlive the request.
func (x *exchange) readBody() (body []byte, refusal *requestError) {
	r, limits := x.r, &x.Config.Limits
	var err error
	switch limit := int64(limits.Body); {
	case r.ContentLength > limit:
		return nil, tooLarge(limits)
	case r.ContentLength > 0 && r.ContentLength <= maxPreallocation:
		body = make([]byte, r.ContentLength)
		_, err = io.ReadFull(r.Body, body)
	default:
		x.message = newMessage(x.pool)
		if err = x.message.read(r.Body, limit); int64(x.message.size) > limit {
			return nil, tooLarge(limits)
		}
		body, refusal = x.message.text, x.message.refused()
	}
	switch {
	case err == nil:
		return body, refusal
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, newError(http.StatusRequestTimeout, resolvers.LimitExceeded,
			"The request took more than %v to arrive (limits.requestTime).", limits.RequestTime)
	default:
		return nil, invalidRequest("The request's body was cut off.")
	}
}

func tooLarge(limits *config.Limits) *requestError {
	return newError(http.StatusRequestEntityTooLarge, resolvers.LimitExceeded,
		"The request is larger than %d bytes (limits.body).", limits.Body)
}
