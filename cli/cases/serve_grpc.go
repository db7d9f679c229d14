package cases

import (
	"encoding/binary"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"google.golang.org/genproto/googleapis/rpc/code"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
)

// gRPC is spoken here by hand, because a case's service may break off in ways that a gRPC server never does.

// prefixSize is the length of the flag and the size that come before each message.
const prefixSize = 5

func (s *standIn) serveGRPC(x exchange) {
	x.w.Header().Set("Content-Type", "application/grpc")
	if x.r.URL.Path == healthpb.Health_Check_FullMethodName {
		x.sendMessage(&healthpb.HealthCheckResponse{Status: healthpb.HealthCheckResponse_SERVING})
		x.endCall(code.Code_OK, "")
		return
	}
	method, known := s.methods[x.r.URL.Path]
	if !known || len(x.body) < prefixSize {
		x.endCall(code.Code_UNIMPLEMENTED, "")
		return
	}
	input := dynamicpb.NewMessage(method.Input)
	_ = proto.Unmarshal([]byte(x.body[prefixSize:]), input) // the gateway encoded it by the same description
	text, _ := protojson.MarshalOptions{Resolver: method.Types}.Marshal(input)
	send := func(json string, line int) {
		output := dynamicpb.NewMessage(method.Output)
		if err := (protojson.UnmarshalOptions{Resolver: method.Types}).Unmarshal([]byte(json), output); err != nil {
			s.fail(line, "", "this is not a %s: %v", method.Output.FullName(), err)
		}
		x.sendMessage(output)
	}
	switch e := s.follow(x, request{route{s.name, verbGRPC, x.r.URL.Path[1:]}, value.FromJSON(text)}, send); {
	case e.verb == doStatus && e.status == http.StatusOK:
		send(e.text, e.line)
		fallthrough
	case e.verb == "":
		x.endCall(code.Code_OK, "")
	case e.verb == doError:
		status, _ := grpcCode(e.code)
		x.endCall(status, e.text)
	default:
		x.w.Header().Del("Content-Type")
		x.end(e)
	}
}

func (x exchange) sendMessage(message proto.Message) {
	encoded, _ := proto.MarshalOptions{AllowPartial: true}.Marshal(message) // only a missing required field could fail it
	x.write(string(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(encoded)))) + string(encoded))
}

func (x exchange) endCall(status code.Code, message string) {
	x.w.WriteHeader(http.StatusOK)
	_ = http.NewResponseController(x.w).Flush()
	x.w.Header().Set(http.TrailerPrefix+"Grpc-Status", strconv.Itoa(int(status)))
	x.w.Header().Set(http.TrailerPrefix+"Grpc-Message", url.PathEscape(message))
}

func grpcCode(name string) (_ code.Code, known bool) {
	number, known := code.Code_value[strings.ToUpper(name)]
	return code.Code(number), known && number != 0
}

// writeUntypedProtos describes the methods of a service that has no `proto` files, and
// cannot be asked for them. Their messages are any JSON. It returns the files that it wrote in dir.
func writeUntypedProtos(dir string, fields []*schema.Field) (files []string, _ error) {
	rpcs := map[string]map[string]string{} // by service and method
	for _, field := range fields {
		if source, ok := field.Source.(*schema.GRPC); ok {
			service, method, _ := strings.Cut(source.Method, "/")
			returns := ".google.protobuf.Value"
			if field.Root == ast.Subscription {
				returns = "stream " + returns
			}
			if rpcs[service] == nil {
				rpcs[service] = map[string]string{}
			}
			rpcs[service][method] = fmt.Sprintf("rpc %s(.google.protobuf.Struct) returns (%s);\n", method, returns)
		}
	}
	for service, methods := range rpcs {
		name, text := protoreflect.FullName(service), `syntax = "proto3"; import "google/protobuf/struct.proto";`
		if name.Parent() != "" {
			text += fmt.Sprintf("package %s;", name.Parent())
		}
		text += fmt.Sprintf("service %s {\n%s}", name.Name(), strings.Join(slices.Collect(maps.Values(methods)), ""))
		own, err := os.MkdirTemp(dir, "proto")
		if err != nil {
			return nil, err
		}
		files = append(files, filepath.Join(own, "untyped.proto"))
		if err := os.WriteFile(files[len(files)-1], []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	return files, nil
}
