package grpc

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/bufbuild/protocompile/reporter"
	"github.com/vektah/gqlparser/v2/ast"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/protofile"
	"github.com/mainstay/mainstay/internal/schema"
)

// Protos holds the methods of the @grpc fields whose services list `proto` files.
type Protos struct{ methods map[*schema.Field]*method }

// method is all that is needed to call one method.
type method struct {
	path   string
	input  protoreflect.MessageDescriptor
	output *message
	types  *registry
}

// Load reads the services' `proto` files and checks each @grpc field against them. It calls no service.
func Load(cfg *config.Config, s *schema.Schema) (*Protos, problem.List) {
	var problems problem.List
	described := map[string][]*protoregistry.Files{}
	for name, service := range cfg.Services {
		var all []*protoregistry.Files
		for _, file := range service.Proto {
			files, err := protofile.Read(file, filepath.Dir(cfg.File))
			if err == nil {
				all = append(all, files)
			} else if at, ok := errors.AsType[reporter.ErrorWithPos](err); ok {
				problems = append(problems, problem.Problem{
					File: protofile.Locate(at.GetPosition().Filename, file, filepath.Dir(cfg.File)), Line: at.GetPosition().Line, Column: at.GetPosition().Col,
					Message: at.Unwrap().Error(), Hint: "Correct the file. Its imports are looked for in its own folder and those above, up to the project's.",
				})
			} else {
				problems = append(problems, cfg.Problem("services."+name+".proto", problem.ShortPath(file)+": "+err.Error(),
					"List .proto files, or descriptor sets made with protoc --include_imports --descriptor_set_out."))
			}
		}
		if len(all) == len(service.Proto) {
			described[name] = all
		}
	}
	protos := &Protos{methods: map[*schema.Field]*method{}}
	for _, object := range s.Objects {
		for _, field := range object.Fields {
			if _, ok := field.Source.(*schema.GRPC); !ok || described[field.Service] == nil {
				continue
			}
			m, message, hint := findMethod(field, snakeCase(cfg.Services[field.Service]), described[field.Service]...)
			if protos.methods[field] = m; m == nil {
				problems = append(problems, problem.At(field.Def.Position, field.Coordinate+": "+message, hint))
			}
		}
	}
	return protos, problems.Sorted()
}

func snakeCase(service *config.Service) bool { return service.Keys == "snake_case" }

// findMethod is [FindMethod] with all that is needed to call the method.
func findMethod(field *schema.Field, protoNames bool, described ...*protoregistry.Files) (_ *method, message, hint string) {
	m, files, message, hint := FindMethod(field, described...)
	if m == nil {
		return nil, message, hint
	}
	types := newRegistry(dynamicpb.NewTypes(files), protoNames)
	return &method{"/" + protofile.MethodName(m), m.Input(), types.message(m.Output()), types}, "", ""
}

// FindMethod returns a field's method and the files that describe it, or else a problem's message and hint.
func FindMethod(field *schema.Field, described ...*protoregistry.Files) (_ protoreflect.MethodDescriptor, _ *protoregistry.Files, message, hint string) {
	source, _ := field.Source.(*schema.GRPC)
	names := map[string]bool{}
	for _, files := range described {
		for name, m := range methods(files) {
			if names[name] = true; name != source.Method {
				continue
			}
			if message, hint = checkMethod(field, source, m); message != "" {
				return nil, nil, message, hint
			}
			return m, files, "", ""
		}
	}
	if len(names) == 0 {
		return nil, nil, "the service's `proto` files declare no method", "List the file that holds " + source.Method + "."
	}
	return nil, nil, "the service has no method " + source.Method, problem.Choose(source.Method, slices.Values(slices.Sorted(maps.Keys(names))))
}

func methods(files *protoregistry.Files) map[string]protoreflect.MethodDescriptor {
	all := map[string]protoreflect.MethodDescriptor{}
	for file := range files.RangeFiles {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			for j := range service.Methods().Len() {
				m := service.Methods().Get(j)
				all[protofile.MethodName(m)] = m
			}
		}
	}
	return all
}

// checkMethod says why a method cannot fill a field, or returns "".
func checkMethod(field *schema.Field, source *schema.GRPC, m protoreflect.MethodDescriptor) (message, hint string) {
	switch subscription := field.Root == ast.Subscription; {
	case m.IsStreamingClient():
		return source.Method + " takes a stream", "Use a method that takes one message."
	case subscription && !m.IsStreamingServer():
		return source.Method + " does not return a stream", "Move the field to Query, or use a method that streams."
	case !subscription && m.IsStreamingServer():
		return source.Method + " returns a stream", "Move the field to Subscription."
	}
	var sent, known []string
	for _, copied := range source.Body.Copies() {
		sent = append(sent, copied.At[:min(1, len(copied.At))]...)
	}
	for _, arg := range field.Def.Arguments {
		if source.Body == nil {
			sent = append(sent, arg.Name)
		}
	}
	fields := m.Input().Fields()
	for i := range fields.Len() {
		known = append(known, fields.Get(i).JSONName())
	}
	for _, name := range sent {
		if !slices.Contains(known, name) && fields.ByTextName(name) == nil && !protofile.IsWellKnown(m.Input()) {
			return fmt.Sprintf("%s has no field %s", m.Input().FullName(), name), problem.DidYouMean(name, slices.Values(known), "Give the message in `body`.")
		}
	}
	return "", ""
}
