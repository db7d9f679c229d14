package resolvers

import (
	"net/http"
	"slices"
	"strconv"
	"time"
)

// Classifier turns what one service answers into an [*Error]. With the methods of
// Error in this file, it is the one place that says what a status or an error code means.
type Classifier struct {
	// CallerCredentials is set when calls are set up to carry the caller's credentials, so
	// that a 401 is about the caller and not about the gateway. That holds for a caller
	// who sent none too: otherwise signed-out visitors would open the breaker.
	CallerCredentials bool
	// CallerQuota is set when the service can tell callers apart, so that a 429 is about one of them.
	CallerQuota bool
	// NotTaken and ErrorCodes are the service's settings of those names.
	NotTaken   []int
	ErrorCodes map[string]int
}

// FromStatus returns the error for an HTTP status that is not a success. header may be nil.
func (c *Classifier) FromStatus(status int, header http.Header) *Error {
	wait, asksToWait := RetryAfter(header)
	err := &Error{Code: UpstreamError, Status: status, RetryAfter: wait}
	// A 408 proves nothing: many frameworks send it when a handler is slow, and let the handler run on.
	if status/100 == 4 && status != http.StatusRequestTimeout ||
		status == http.StatusServiceUnavailable && asksToWait || slices.Contains(c.NotTaken, status) {
		err.Delivery = Refused
	}
	switch status {
	case http.StatusUnauthorized:
		if c.CallerCredentials {
			err.Code = Unauthenticated
		}
	case http.StatusForbidden:
		// With Retry-After it is a rate limit, and one on the gateway's own credentials hits everyone.
		if c.CallerCredentials || !asksToWait {
			err.Code = Forbidden
		}
	case http.StatusNotFound:
		err.Code = NotFound
	case http.StatusConflict, http.StatusPreconditionFailed:
		err.Code = Conflict
	case http.StatusTooManyRequests:
		err.CallerQuota = c.CallerQuota
	case http.StatusRequestTimeout, http.StatusMisdirectedRequest:
	default:
		if status/100 == 4 {
			err.Code = BadUserInput
		}
	}
	return err
}

// RetryAfter returns the wait that a Retry-After header asks for, and whether there is a valid one.
func RetryAfter(header http.Header) (wait time.Duration, ok bool) {
	text := header.Get("Retry-After")
	if text == "" {
		return 0, false
	}
	if seconds, err := strconv.ParseUint(text, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	at, err := http.ParseTime(text)
	return max(0, time.Until(at)), err == nil
}

// IsOutage reports whether a service could not do its job, so that a stale or fallback value may stand in.
func (e *Error) IsOutage() bool { return e.Code.IsOutage() }

// IsServiceFault reports whether other callers are likely to fail too, so that the
// failure counts towards the breaker. One caller's quota must not shut the others out.
func (e *Error) IsServiceFault() bool { return e.IsOutage() && !e.CallerQuota }

// IsOverload reports whether the service might not have failed under less load.
func (e *Error) IsOverload() bool {
	switch e.Status {
	case http.StatusForbidden, http.StatusTooManyRequests, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return e.IsServiceFault()
	}
	return e.Code == Timeout
}

// IsRetryable reports whether the same read might succeed a moment later. A nil error is not.
func (e *Error) IsRetryable() bool {
	if e == nil || e.Code != UpstreamError {
		return e != nil && e.Code == Unavailable
	}
	switch e.Status {
	case 0, http.StatusForbidden, http.StatusRequestTimeout, http.StatusMisdirectedRequest, http.StatusTooManyRequests:
		return true
	}
	return e.Status >= http.StatusInternalServerError && e.Status != http.StatusNotImplemented
}

// NotTaken reports whether a write surely had no effect.
func (e *Error) NotTaken() bool { return e.Delivery == Unsent || e.Delivery == Refused }
