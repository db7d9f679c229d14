// Package grpc fills @grpc fields, with no generated code: a service's messages
// are described by .proto files, descriptor sets or its own reflection.
package grpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/transport"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

// Resolver fills one @grpc field.
type Resolver struct {
	field   *schema.Field
	source  *schema.GRPC
	service *upstream.Client
	// Without `proto` files the first call asks the service for the method, so the gateway starts while the service
	// is down. That call holds methodLock, which is a channel so that the others can time out.
	method     atomic.Pointer[method]
	methodLock chan struct{}
	// keyPrefix is the same for two fields that would make the same Reply of the same response.
	keyPrefix string
}

// New returns the resolver of a field whose source is a [*schema.GRPC].
func New(field *schema.Field, service *upstream.Service, protos *Protos) *Resolver {
	source, _ := field.Source.(*schema.GRPC)
	r := &Resolver{
		field: field, source: source, service: service.Client(source.Body),
		methodLock: make(chan struct{}, 1),
	}
	r.keyPrefix = upstream.Fingerprint(service.ID, source.Method, source.NullOn, r.service.CallerCredentials, r.service.CallerQuota)
	r.method.Store(protos.methods[field])
	return r
}

// Traits implements [resolvers.Resolver].
func (r *Resolver) Traits() resolvers.Traits {
	return resolvers.Traits{
		IgnoresParent: r.source.Body.Uses()&expr.Dot == 0 && (r.source.Body.Uses()|r.source.Select.Uses())&expr.Parent == 0,
		SnakeCase:     snakeCase(r.service.Settings),
		Identifier:    r.service.Identifier,
	}
}

// Prepare implements [resolvers.Resolver]. The message stays JSON until it is
// sent, because reflection may have to describe it first.
func (r *Resolver) Prepare(in resolvers.Input) (resolvers.Request, error) {
	env := in.Env(in.Parents[0], r.source.Body.Uses())
	body, send, err := upstream.EvalObject(r.source.Body, in.Parents[0], &env)
	if !send {
		return nil, err
	}
	if r.source.Body == nil {
		body = in.Args
	}
	if body.IsNull() {
		body = value.NewObject()
	}
	return &request{resolver: r, in: in, body: body.String()}, nil
}

type request struct {
	resolver *Resolver
	in       resolvers.Input
	body     string
}

func (q *request) Key() string {
	if q.resolver.field.IsWrite() {
		return ""
	}
	return q.resolver.keyPrefix + q.body
}

func (q *request) Credentials() string {
	return q.resolver.service.Credentials(q.in.Caller)
}

func (q *request) Read(reply *resolvers.Reply) value.Value {
	if q.meansNull(reply.Status) {
		return value.Value{}
	}
	return upstream.Select(q.resolver.source.Select, &q.in, reply.Body, value.Value{})
}

func (q *request) meansNull(status int) bool {
	return slices.Contains(q.resolver.source.NullOn, status)
}

func (q *request) Send(ctx context.Context) (*resolvers.Reply, error) {
	return upstream.RenewingToken(ctx, q.resolver.service.Service, q.send)
}

func (q *request) send(ctx context.Context) (*resolvers.Reply, error) {
	m, message, failure := q.encode(ctx)
	if failure != nil {
		return nil, failure
	}
	var body value.Value
	var decodeErr *resolvers.Error
	failure = q.callUnary(ctx, m.path, message, func(received []byte) { body, decodeErr = q.decode(m, received) })
	switch failure = cmp.Or(failure, decodeErr); {
	case failure == nil:
		return &resolvers.Reply{Body: body, Document: body}, nil
	case q.meansNull(failure.Status):
		return &resolvers.Reply{Status: failure.Status, NullCause: failure}, nil
	}
	return nil, failure
}

// Subscribe opens a server stream. A service need not answer before it has an
// event, so a refusal arrives as the stream's only, failed, value.
func (q *request) Subscribe(ctx context.Context) (resolvers.Events, error) {
	m, message, failure := q.encode(ctx)
	if failure != nil {
		return nil, failure
	}
	ctx, cancel := context.WithCancel(ctx)
	var stream *call
	failure = q.try(ctx, m.path, serverStream, func(c *call) *resolvers.Error {
		stream = c
		context.AfterFunc(ctx, c.release)
		return q.failure(c.SendMsg(message))
	})
	if failure != nil {
		cancel()
		return nil, failure
	}
	return func(yield func(value.Value) bool) {
		defer cancel()
		for {
			var body value.Value
			err := stream.RecvMsg(receiver(func(received []byte) { body, failure = q.decode(m, received) }))
			if errors.Is(err, io.EOF) || ctx.Err() != nil {
				return
			} else if err != nil {
				if failure := q.failure(err); !q.meansNull(failure.Status) {
					yield(value.Fail(failure))
				}
				return
			}
			event := value.Fail(failure)
			if failure == nil {
				event = q.Read(&resolvers.Reply{Body: body})
			}
			if !yield(event) {
				return
			}
		}
	}, nil
}

// encode returns the method, and the request's message on the wire.
func (q *request) encode(ctx context.Context) (*method, []byte, *resolvers.Error) {
	m, failure := q.method(ctx)
	if failure != nil {
		return nil, nil, failure
	}
	encoded, err := m.encode([]byte(q.body))
	if err != nil {
		cause := fmt.Errorf("body is no %s: %s", m.input.FullName(), q.excerpt(err.Error()))
		failure = upstream.BadInput(cause, q.resolver.source.Body)
		if q.resolver.source.Body == nil { // the members are then the arguments
			failure.Message = upstream.BadArgumentMessage(q.unencodableMember(m)...)
		}
		return nil, nil, failure
	}
	return m, encoded, nil
}

// unencodableMember returns the first member of the body that the method's message cannot hold, or none.
func (q *request) unencodableMember(m *method) []string {
	for name, member := range value.FromJSON([]byte(q.body)).Members() {
		if _, err := m.encode(value.NewObject(value.Pair{Name: name, Value: member}).AppendJSON(nil)); err != nil {
			return []string{name}
		}
	}
	return nil
}

func (m *method) encode(body []byte) ([]byte, error) {
	message := dynamicpb.NewMessage(m.input)
	if err := (protojson.UnmarshalOptions{Resolver: m.types, RecursionLimit: maxDepth}).Unmarshal(body, message); err != nil {
		return nil, err
	}
	return proto.Marshal(message)
}

func (q *request) decode(m *method, received []byte) (value.Value, *resolvers.Error) {
	limit := q.resolver.service.ReplyLimit
	body, err := m.output.transcode(received, limit, m.types)
	if url := m.types.unknown.Load(); url != nil && m.types.unknown.CompareAndSwap(url, nil) {
		q.resolver.service.Warn("an Any holds a type that the descriptors lack, so its members are null; add its file to the service's `proto`",
			"type", fmt.Sprintf("%.200s", *url))
	}
	if err == nil {
		return body, nil
	}
	failure := resolvers.Wrap(resolvers.BadUpstreamData, fmt.Errorf("%s: %w", m.path, err))
	if errors.Is(err, errTooLarge) {
		failure = transport.TooLarge(limit)
	}
	failure.Delivery = resolvers.Accepted
	return value.Value{}, failure
}

func (q *request) excerpt(text string) string {
	return q.resolver.service.Excerpt(&upstream.Request{Body: q.body, Caller: q.in.Caller}, text)
}
