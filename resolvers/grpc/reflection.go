package grpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	reflection "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/mainstay/mainstay/internal/protofile"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

// maxFiles bounds the files that describe one service.
const maxFiles = 2000

func (q *request) method(ctx context.Context) (*method, *resolvers.Error) {
	r := q.resolver
	if m := r.method.Load(); m != nil {
		return m, nil
	}
	select {
	case r.methodLock <- struct{}{}:
		defer func() { <-r.methodLock }()
	case <-ctx.Done():
		return nil, &resolvers.Error{Code: resolvers.Timeout, Delivery: resolvers.Unsent, Cause: errors.New("waiting for reflection")}
	}
	if m := r.method.Load(); m != nil {
		return m, nil
	}
	m, failure := q.reflect(ctx)
	if failure != nil {
		failure.Delivery, failure.Cause = resolvers.Unsent, fmt.Errorf("reflection, which `proto` files would replace: %w", failure.Cause)
		return nil, failure
	}
	r.method.Store(m)
	return m, nil
}

// ErrNoReflection means that a service answers, but does not describe itself.
var ErrNoReflection = errors.New("it has no gRPC reflection")

// Reflect asks a service for the names of its gRPC services, and for the files that describe them.
func Reflect(ctx context.Context, service *upstream.Service) (names []string, _ *descriptorpb.FileDescriptorSet, _ error) {
	q := &request{resolver: &Resolver{service: service.Client(), source: &schema.GRPC{Method: "reflection"}}}
	set := &descriptorpb.FileDescriptorSet{}
	failure, implemented := q.withReflection(ctx, func(c *call) error {
		response, err := c.roundTrip(&reflection.ServerReflectionRequest{MessageRequest: &reflection.ServerReflectionRequest_ListServices{}})
		for _, listed := range response.GetListServicesResponse().GetService() {
			// A server may list a service, such as reflection itself, that it cannot describe.
			if err := c.describe(set, listed.GetName()); err == nil {
				names = append(names, listed.GetName())
			} else if !errors.Is(err, errNotDescribed) {
				return err
			}
		}
		return err
	})
	if !implemented {
		return nil, nil, ErrNoReflection
	} else if failure != nil {
		return nil, nil, failure.Cause
	}
	return names, set, nil
}

// withReflection hands use a reflection stream.
func (q *request) withReflection(ctx context.Context, use func(*call) error) (failure *resolvers.Error, implemented bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The two versions have the same messages, and many servers have only the older.
	for _, version := range [...]string{"v1", "v1alpha"} {
		var err error
		failure = q.try(ctx, "/grpc.reflection."+version+".ServerReflection/ServerReflectionInfo", bothWays, func(c *call) *resolvers.Error {
			defer c.release()
			err = use(c)
			return q.failure(err)
		})
		if status.Code(err) != codes.Unimplemented {
			return failure, true
		}
	}
	return failure, false
}

func (q *request) reflect(ctx context.Context) (*method, *resolvers.Error) {
	symbol, _, _ := strings.Cut(q.resolver.source.Method, "/")
	set := &descriptorpb.FileDescriptorSet{}
	if failure, _ := q.withReflection(ctx, func(c *call) error { return c.describe(set, symbol) }); failure != nil {
		return nil, failure
	}
	files, err := protofile.Link(set)
	if err != nil {
		return nil, resolvers.Wrap(resolvers.BadUpstreamData, err)
	}
	m, message, hint := findMethod(q.resolver.field, snakeCase(q.resolver.service.Settings), files)
	if m == nil {
		return nil, resolvers.Wrap(resolvers.Internal, errors.New(message+". "+hint))
	}
	return m, nil
}

var errNotDescribed = errors.New("is not described")

// describe adds to set the file that holds a symbol, and all that it imports.
func (c *call) describe(set *descriptorpb.FileDescriptorSet, symbol string) error {
	request := &reflection.ServerReflectionRequest{MessageRequest: &reflection.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: symbol}}
	for asked := []string(nil); len(set.GetFile()) < maxFiles; {
		response, err := c.roundTrip(request)
		if err != nil {
			return err
		}
		if notFound := response.GetErrorResponse(); notFound != nil && asked == nil {
			return fmt.Errorf("%s %w: %s", symbol, errNotDescribed, notFound.GetErrorMessage())
		}
		for _, encoded := range response.GetFileDescriptorResponse().GetFileDescriptorProto() {
			file := &descriptorpb.FileDescriptorProto{}
			if err := proto.Unmarshal(encoded, file); err != nil {
				return err
			}
			if !protofile.Has(set, file.GetName()) {
				set.File = append(set.File, file)
			}
		}
		wanted := slices.DeleteFunc(protofile.Missing(set), func(name string) bool { return slices.Contains(asked, name) })
		if len(wanted) == 0 {
			return nil
		}
		asked, request.MessageRequest = append(asked, wanted[0]), &reflection.ServerReflectionRequest_FileByFilename{FileByFilename: wanted[0]}
	}
	return fmt.Errorf("more than %d files", maxFiles)
}

func (c *call) roundTrip(request *reflection.ServerReflectionRequest) (*reflection.ServerReflectionResponse, error) {
	message, err := proto.Marshal(request)
	if err == nil {
		err = c.SendMsg(message)
	}
	response := &reflection.ServerReflectionResponse{}
	var decodeErr error
	if err == nil || errors.Is(err, io.EOF) { // the reason for an EOF comes with the response
		err = c.RecvMsg(receiver(func(received []byte) { decodeErr = proto.Unmarshal(received, response) }))
	}
	return response, cmp.Or(err, decodeErr)
}
