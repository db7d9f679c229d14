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

// requestError is a response that has errors and no data.
type requestError struct {
	// status is an HTTP status, or statusByMediaType.
	status     int
	retryAfter time.Duration
	errors     gqlerror.List
	// operationName is the refused request's, if it got as far as being read.
	operationName string
}

// statusByMediaType is the status for a valid HTTP request that is invalid as GraphQL. It is
// sent as 400 under application/graphql-response+json, and as 200 under application/json.
const statusByMediaType = 0

func newError(status int, code resolvers.Code, format string, args ...any) *requestError {
	return &requestError{status: status, errors: gqlerror.List{{
		Message:    fmt.Sprintf(format, args...),
		Extensions: map[string]any{"code": string(code)},
	}}}
}

func invalidRequest(format string, args ...any) *requestError {
	return newError(http.StatusBadRequest, badRequest, format, args...)
}

func (r *requestError) after(wait time.Duration) *requestError {
	r.retryAfter = wait
	return r
}

// withOutcome says what became of a mutation that ran.
func (r *requestError) withOutcome(outcome resolvers.Outcome) *requestError {
	r.errors[0].Extensions["outcome"] = outcome
	return r
}

// refused tells the observer of a request that runs nothing, and returns its error.
func (s *Server) refused(c *client, err *requestError) *requestError {
	s.opts.Observer.Refused(c.caller(), err.operationName, err.code())
	return err
}

func (r *requestError) code() resolvers.Code {
	code, _ := r.errors[0].Extensions["code"].(string)
	return resolvers.Code(code)
}

// json returns the response's body.
func (r *requestError) json() []byte { return fmt.Appendf(nil, `{"errors":%s}`, r.errorsJSON()) }

func (r *requestError) errorsJSON() []byte {
	encoded, _ := json.Marshal(r.errors) // they hold only strings and numbers
	return encoded
}
