// Package rest fills @http fields: it makes a request from a parent and the
// arguments (prepare.go, body.go, form.go), reads the service's response (reply.go), and
// relays event streams (stream.go).
package rest

import (
	"context"
	"net/http"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/transport"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

// Resolver fills one @http field.
type Resolver struct {
	field   *schema.Field
	source  *schema.HTTP
	service *upstream.Client

	// requestInputs is what the request's expressions read, and statusInputs what `status` and `error` read.
	requestInputs, statusInputs expr.Inputs
	// statusReads is part of a request's key, since it shapes the reply too.
	statusReads   expr.Dependencies
	parentMembers []string
	// tracingHeaders names the members of `headers` that copy a client's tracing header. They stay out of the key.
	tracingHeaders []string
	// keepResponse is set when replies carry $response.
	keepResponse bool
	keep         transport.Keep
	// takesText is set for a String that is the whole reply, which may then be text/plain.
	takesText bool
	// accept is the Accept header, or "" for JSON.
	accept string
	// onePage is set for a batch that has no way to read a next page.
	onePage bool
	// keyPrefix is the same for two fields that would make the same Reply of the same response.
	keyPrefix string
}

// New returns the resolver of a field whose source is a [*schema.HTTP].
func New(field *schema.Field, service *upstream.Service) *Resolver {
	source, _ := field.Source.(*schema.HTTP)
	r := &Resolver{
		field: field, source: source, service: service.Client(field.Expressions().Request...),
		requestInputs: field.RequestInputs(), statusInputs: expr.Uses(source.Status, source.Error),
		statusReads:   expr.DependenciesOf(^expr.Response, source.Status, source.Error),
		parentMembers: field.ParentMembers(),
	}
	for _, copied := range source.Headers.Copies() {
		if copied.Input == expr.Headers && len(copied.At) == 1 && len(copied.From) == 1 && service.IsTracing(copied.From[0]) {
			r.tracingHeaders = append(r.tracingHeaders, http.CanonicalHeaderKey(copied.At[0]))
		}
	}
	r.takesText = !source.TextReply && field.Def.Type.NamedType == "String" && source.Select == nil && source.Status == nil && field.Batch == nil
	if source.TextReply {
		r.accept = "*/*"
	}
	r.onePage = field.Batch != nil && field.Batch.Next == nil
	r.setKeepResponse(readsResponse(field))
	return r
}

func (r *Resolver) setKeepResponse(keep bool) {
	source := r.source
	r.keepResponse = keep
	r.keep = transport.Keep{
		Header: keep || r.field.Async != nil || source.ReturnHeaders != nil || r.takesText || r.field.SharesCalls(),
		ETag:   r.field.Cache != nil, Links: r.onePage,
	}
	r.keyPrefix = upstream.Fingerprint(r.service.ID, source.Method, source.Status.String(), source.Error.String(),
		source.NullOn, source.Encoding, source.TextReply, r.keepResponse, r.takesText, r.onePage, r.service.CallerCredentials, r.service.CallerQuota)
}

// ShareResponses makes the resolvers that ask for one URL agree on $response, so that
// `items` and a `total` that is read from a header share their call. It must come before their first use.
func ShareResponses(all []*Resolver) {
	type route struct{ service, url string }
	read := map[route]bool{}
	for _, r := range all {
		if r.keepResponse {
			read[route{r.field.Service, r.source.URL.String()}] = true
		}
	}
	for _, r := range all {
		if read[route{r.field.Service, r.source.URL.String()}] {
			r.setKeepResponse(true)
		}
	}
}

func readsResponse(field *schema.Field) bool {
	uses := field.Inputs()
	if async := field.Async; async != nil {
		uses |= async.Done.Uses() | async.Failed.Uses()
	}
	return uses&expr.Response != 0
}

// Traits implements [resolvers.Resolver].
func (r *Resolver) Traits() resolvers.Traits {
	return resolvers.Traits{
		IgnoresParent: r.requestInputs&expr.Dot == 0 && (r.requestInputs|r.statusInputs|r.source.Select.Uses())&expr.Parent == 0,
		ParentMembers: r.parentMembers,
		SnakeCase:     r.service.Settings.Keys == "snake_case",
		Identifier:    r.service.Identifier,
	}
}

// CheckHealth implements [resolvers.HealthChecker].
func (r *Resolver) CheckHealth(ctx context.Context) *resolvers.Error {
	return r.service.CheckHealth(ctx)
}
