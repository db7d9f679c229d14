// Package protoserve makes a grpc-go server from the text of a .proto file, with
// handlers that speak JSON. Tests and examples use it in place of generated code.
package protoserve

import (
	"context"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/grpc"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/reflection/grpc_reflection_v1alpha"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/mainstay/mainstay/internal/value"
)

// Handler serves one method. It calls send with the JSON of its reply, or of each message of its stream.
type Handler func(ctx context.Context, request value.Value, send func(json string) error) error

// Compile compiles one file, which may import the standard ones.
func Compile(proto string) (linker.Files, error) {
	const name = "service.proto"
	sources := &protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(map[string]string{name: proto})}
	return (&protocompile.Compiler{Resolver: protocompile.WithStandardImports(sources)}).Compile(context.Background(), name)
}

// New returns a server for the file's first service, with handlers by method name.
// It has the older version of reflection only, as many servers do.
func New(proto string, handlers map[string]Handler, opts ...grpc.ServerOption) (*grpc.Server, error) {
	files, err := Compile(proto)
	if err != nil {
		return nil, err
	}
	service := files[0].Services().Get(0)
	description := &grpc.ServiceDesc{ServiceName: string(service.FullName())}
	for name, handler := range handlers {
		method := service.Methods().ByName(protoreflect.Name(name))
		description.Streams = append(description.Streams, grpc.StreamDesc{
			StreamName: name, ServerStreams: method.IsStreamingServer(),
			Handler: func(_ any, stream grpc.ServerStream) error { return serve(method, handler, stream) },
		})
	}
	server := grpc.NewServer(opts...)
	server.RegisterService(description, nil)
	grpc_reflection_v1alpha.RegisterServerReflectionServer(server,
		reflection.NewServer(reflection.ServerOptions{Services: server, DescriptorResolver: files.AsResolver()}))
	return server, nil
}

func serve(method protoreflect.MethodDescriptor, handler Handler, stream grpc.ServerStream) error {
	request := dynamicpb.NewMessage(method.Input())
	if err := stream.RecvMsg(request); err != nil {
		return err
	}
	text, err := protojson.Marshal(request)
	if err != nil {
		return err
	}
	return handler(stream.Context(), value.FromJSON(text), func(json string) error {
		reply := dynamicpb.NewMessage(method.Output())
		if err := protojson.Unmarshal([]byte(json), reply); err != nil {
			return err
		}
		return stream.SendMsg(reply)
	})
}
