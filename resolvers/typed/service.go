package typed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/route"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// constant is a string that only a constant converts to, so no caller's text can become part of a template.
type constant string

// Request is a call to a service of mainstay.yaml.
type Request struct {
	Service string
	// Method defaults to GET. Any other is a write, which only a mutation may make and is never sent twice.
	Method constant
	// Read says that a method other than GET changes nothing.
	Read bool
	// URL is a template as in @http: "/products/{$args.id}?tag?={$args.tags}". It must be a constant.
	URL  constant
	Args Args
	// Body is sent as JSON, unless it is nil.
	Body   any
	Header http.Header
}

// Get is [Call] for a GET.
func Get[T any](ctx context.Context, service string, url constant, args Args) (T, error) {
	return Call[T](ctx, Request{Service: service, URL: url, Args: args})
}

// Call makes a request as an @http field would: with the service's instances,
// headers, timeout, retries, breaker and switch. ctx must come from a resolver.
//
// The reply is decoded into T. A model, or a slice of models, is read as the schema
// reads that type, and anything else as encoding/json does. The error is an [*Error]
// that the resolver may return as it is.
func Call[T any](ctx context.Context, req Request) (T, error) {
	var result T
	in := invocationOf(ctx)
	if in == nil {
		return result, resolvers.Wrap(resolvers.Internal, errors.New("typed.Call needs the context of a resolver"))
	}
	reply, err := in.send(ctx, req)
	switch {
	case errors.Is(err, resolvers.ErrNoRows):
		return result, nil
	case err != nil:
		return result, resolvers.AsError(err)
	}
	if err := in.Models.Decode(in.decoder(), reply, &result); err != nil {
		return *new(T), resolvers.BadData(fmt.Errorf("the reply of %s to %s: %w", req.Service, req.URL, err))
	}
	return result, nil
}

func (in *invocation) send(ctx context.Context, req Request) (value.Value, error) {
	call, err := in.prepareCall(req)
	if err == nil {
		err = cmp.Or(ctx.Err(), in.Guard.Admit(in.input.Caller, call.Field, call.Core))
	}
	if err != nil {
		return value.Value{}, err
	}
	// The call runs on to its own timeout, so that the service's breaker sees its true outcome.
	reply, err := untilDone(ctx, func() (*resolvers.Reply, error) { return in.Guard.Send(context.WithoutCancel(ctx), call) })
	if call.Field.IsWrite() && mayHaveHappened(err) {
		in.wrote.Store(true)
	}
	if err != nil {
		return value.Value{}, err
	}
	v := call.Item(reply, 0)
	return v, v.Err()
}

func mayHaveHappened(err error) bool {
	if err == nil {
		return true
	}
	delivery := resolvers.AsError(err).Delivery
	return delivery != resolvers.Unsent && delivery != resolvers.Refused
}

func (in *invocation) prepareCall(req Request) (*resolvers.Call, error) {
	key := endpointKey{in.def, req.Service, strings.ToUpper(string(cmp.Or(req.Method, http.MethodGet))), string(req.URL), req.Read}
	known, ok := in.endpoints.Load(key)
	if !ok {
		made, err := in.newEndpoint(key)
		if err != nil {
			return nil, err
		}
		known, _ = in.endpoints.LoadOrStore(key, made)
	}
	e := known.(*endpoint)
	for _, name := range e.needs {
		if _, given := req.Args[name]; !given {
			return nil, fmt.Errorf("%s needs $args.%s", req.URL, name)
		}
	}
	all := Args{"$body": req.Body, "$header": req.Header}
	maps.Copy(all, req.Args)
	args := value.Marshal(all)
	if err := args.Err(); err != nil {
		return nil, err
	}
	core := in.input.Core
	call := resolvers.Call{Field: e.field, Resolver: e.resolver, Core: core, Timeout: e.field.TimeoutFor(core), Fresh: true}
	return call.With(resolvers.Input{Caller: in.input.Caller, Core: core, Args: args, Parents: []value.Value{in.parent()}})
}

type endpointKey struct {
	caller               *schema.Field
	service, method, url string
	read                 bool
}

// endpoint is the @http field that a [Request] amounts to. The body and the headers travel among its arguments.
type endpoint struct {
	field    *schema.Field
	resolver resolvers.Resolver
	// needs names the arguments that the URL cannot do without.
	needs []string
}

func (p *project) newEndpoint(key endpointKey) (*endpoint, error) {
	service := p.Config.Services[key.service]
	if service == nil {
		return nil, fmt.Errorf("there is no service %q in the settings", key.service)
	}
	url, err := route.Parse(key.url, expr.Args|expr.Claims|expr.Headers)
	if err != nil {
		return nil, fmt.Errorf("%q is not a URL template: %w", key.url, err)
	}
	e := &endpoint{field: &schema.Field{
		Def: key.caller.Def, Parent: key.caller.Parent, Coordinate: key.caller.Coordinate,
		Service: key.service, Timeout: cmp.Or(service.Timeout, key.caller.Timeout),
		Source: &schema.HTTP{
			Method: key.method, URL: url, Body: compileValid(`$args["$body"]`), Headers: compileValid(`$args["$header"]`),
			Status: compileValid(service.Status), Select: compileValid(service.Select), Error: compileValid(service.Error),
		},
	}}
	if key.method != http.MethodGet && !key.read {
		if !key.caller.IsWrite() {
			return nil, fmt.Errorf("%s may be resolved more than once, so it cannot %s: set Request.Read if that changes nothing", key.caller.Coordinate, key.method)
		}
		e.field.Root = ast.Mutation
	}
	for _, hole := range url.Holes() {
		if input, path, plain := hole.Expr.Path(); plain && input == expr.Args && len(path) > 0 && !hole.Optional {
			e.needs = append(e.needs, path[0])
		}
	}
	e.resolver = p.HTTP(e.field)
	return e, nil
}

// compileValid compiles an expression that is known to be valid, or returns nil for "".
func compileValid(source string) *expr.Expr {
	if source == "" {
		return nil
	}
	e, _ := expr.Compile(source, expr.Args|expr.Parent|expr.Claims|expr.Headers|expr.Response)
	return e
}
