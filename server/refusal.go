package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/mainstay/mainstay/resolvers"
)

// Codes that only the server gives.
const (
	badRequest  resolvers.Code = "BAD_REQUEST"
	rateLimited resolvers.Code = "RATE_LIMITED"
)

// refusal is the answer to a request that runs nothing.
type refusal struct {
	// status is an HTTP status, or wellFormed.
	status     int
	retryAfter time.Duration
	errors     gqlerror.List
}

// wellFormed is the status of a request that is sound as HTTP and wrong as
// GraphQL. What that is on the wire depends on the response's media type.
const wellFormed = 0

func refuse(status int, code resolvers.Code, format string, args ...any) *refusal {
	return &refusal{status: status, errors: gqlerror.List{{
		Message:    fmt.Sprintf(format, args...),
		Extensions: map[string]any{"code": string(code)},
	}}}
}

func malformed(format string, args ...any) *refusal {
	return refuse(http.StatusBadRequest, badRequest, format, args...)
}

func (r *refusal) after(wait time.Duration) *refusal {
	r.retryAfter = wait
	return r
}

func (r *refusal) code() resolvers.Code {
	code, _ := r.errors[0].Extensions["code"].(string)
	return resolvers.Code(code)
}

// json returns a response with errors and, because nothing ran, without data.
func (r *refusal) json() []byte { return fmt.Appendf(nil, `{"errors":%s}`, r.errorsJSON()) }

func (r *refusal) errorsJSON() []byte {
	encoded, _ := json.Marshal(r.errors) // they hold only strings and numbers
	return encoded
}
