package resolvers

import (
	"cmp"
	"net/http"

	"github.com/mainstay/mainstay/internal/value"
)

// graphQLCodes gives the HTTP status that means the same as a GraphQL error's code.
var graphQLCodes = map[string]int{
	// Apollo Server, Spring for GraphQL and DGS
	"BAD_USER_INPUT": 400, "BAD_REQUEST": 400, "UNAUTHENTICATED": 401, "UNAUTHORIZED": 401,
	"FORBIDDEN": 403, "PERMISSION_DENIED": 403, "NOT_FOUND": 404, "CONFLICT": 409, "FAILED_PRECONDITION": 409,
	// Hasura, where a field that the caller's role may not see fails validation
	"validation-failed": 400, "parse-failed": 400, "data-exception": 400, "bad-request": 400,
	"invalid-jwt": 401, "jwt-invalid-claims": 401, "jwt-missing-role-claims": 401, "invalid-headers": 401, "access-denied": 401,
	"permission-error": 403, "constraint-violation": 409,
	// GitHub
	"UNPROCESSABLE": 400, "EXCESSIVE_PAGINATION": 400, "MAX_NODE_LIMIT_EXCEEDED": 400,
	"INSUFFICIENT_SCOPES": 403, "STALE_DATA": 409, "RATE_LIMITED": 429, "RATE_LIMIT": 429,
	// AppSync
	"BadRequest": 400, "BadRequestException": 400, "Unauthorized": 401, "UnauthorizedException": 401, "NotFound": 404,
	"ConflictUnhandled": 409, "DynamoDB:ConditionalCheckFailedException": 409,
}

// FromGraphQL returns the error for one entry in a GraphQL response's `errors`, and
// whether its code is a known one. header is that of the response.
func (c *Classifier) FromGraphQL(entry value.Value, header http.Header) (_ *Error, known bool) {
	extensions := entry.Get("extensions")
	codes := [...]value.Value{
		extensions.Get("code"), extensions.Get("classification"), extensions.Get("errorType"), entry.Get("errorType"), entry.Get("type"),
	}
	for _, statuses := range [...]map[string]int{c.ErrorCodes, graphQLCodes} {
		for _, code := range codes {
			if status, ok := statuses[code.Text()]; ok && !code.IsNull() {
				return c.FromStatus(status, header), true
			}
		}
	}
	return &Error{Code: UpstreamError}, false
}

// grpcCodes gives the HTTP status that means the same as a gRPC status.
var grpcCodes = map[string]int{
	"INVALID_ARGUMENT": 400, "OUT_OF_RANGE": 400, "UNAUTHENTICATED": 401, "PERMISSION_DENIED": 403, "NOT_FOUND": 404,
	"ALREADY_EXISTS": 409, "ABORTED": 409, "FAILED_PRECONDITION": 409, "RESOURCE_EXHAUSTED": 429, "UNIMPLEMENTED": 501,
}

// FromGRPC returns the error for a gRPC status, given by its name.
func (c *Classifier) FromGRPC(name string) *Error {
	// gRPC reports a broken connection and its own timeout with these two, so no setting can change them.
	switch name {
	case "UNAVAILABLE":
		return &Error{Code: Unavailable}
	case "DEADLINE_EXCEEDED":
		return &Error{Code: Timeout}
	}
	err := c.FromStatus(cmp.Or(c.ErrorCodes[name], grpcCodes[name]), nil)
	if name == "UNIMPLEMENTED" {
		err.Delivery = Refused
	}
	return err
}
