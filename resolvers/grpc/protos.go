package grpc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/reporter"
	"github.com/vektah/gqlparser/v2/ast"
	_ "google.golang.org/genproto/googleapis/api/annotations" // so that google/api/*.proto need not be on disk
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/textfile"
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
			files, err := readFile(file, filepath.Dir(cfg.File))
			if err == nil {
				all = append(all, files)
			} else if at, ok := errors.AsType[reporter.ErrorWithPos](err); ok {
				problems = append(problems, problem.Problem{
					File: locate(at.GetPosition().Filename, file, filepath.Dir(cfg.File)), Line: at.GetPosition().Line, Column: at.GetPosition().Col,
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

// findMethod returns a field's method, or else a problem's message and hint.
func findMethod(field *schema.Field, protoNames bool, described ...*protoregistry.Files) (_ *method, message, hint string) {
	source, _ := field.Source.(*schema.GRPC)
	names := map[string]bool{}
	for _, files := range described {
		for name, m := range methods(files) {
			if names[name] = true; name != source.Method {
				continue
			}
			if message, hint = checkMethod(field, source, m); message != "" {
				return nil, message, hint
			}
			types := newRegistry(dynamicpb.NewTypes(files), protoNames)
			return &method{"/" + name, m.Input(), types.message(m.Output()), types}, "", ""
		}
	}
	if len(names) == 0 {
		return nil, "the service's `proto` files declare no method", "List the file that holds " + source.Method + "."
	}
	return nil, "the service has no method " + source.Method, problem.Choose(source.Method, slices.Values(slices.Sorted(maps.Keys(names))))
}

func methods(files *protoregistry.Files) map[string]protoreflect.MethodDescriptor {
	all := map[string]protoreflect.MethodDescriptor{}
	for file := range files.RangeFiles {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			for j := range service.Methods().Len() {
				m := service.Methods().Get(j)
				all[string(service.FullName())+"/"+string(m.Name())] = m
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
		if !slices.Contains(known, name) && fields.ByTextName(name) == nil && !isWellKnown(m.Input()) {
			return fmt.Sprintf("%s has no field %s", m.Input().FullName(), name), problem.DidYouMean(name, slices.Values(known), "Give the message in `body`.")
		}
	}
	return "", ""
}

// readFile reads a .proto file with its imports, or a descriptor set.
func readFile(path, project string) (*protoregistry.Files, error) {
	set := &descriptorpb.FileDescriptorSet{}
	if !strings.EqualFold(filepath.Ext(path), ".proto") {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if proto.Unmarshal(data, set) != nil || len(set.GetFile()) == 0 {
			return nil, errors.New("not a descriptor set")
		}
		return link(set)
	}
	onDisk := &protocompile.SourceResolver{Accessor: func(name string) (io.ReadCloser, error) {
		text, err := textfile.Read(locate(name, path, project))
		return io.NopCloser(strings.NewReader(text)), err
	}}
	builtIn := protocompile.ResolverFunc(func(name string) (protocompile.SearchResult, error) {
		file, err := protoregistry.GlobalFiles.FindFileByPath(name)
		return protocompile.SearchResult{Desc: file}, err
	})
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(protocompile.CompositeResolver{onDisk, builtIn})}
	compiled, err := compiler.Compile(context.Background(), filepath.Base(path))
	if err != nil {
		return nil, err
	}
	include(set, compiled[0])
	return protodesc.NewFiles(set)
}

// locate finds an imported file in the folder of the listed one, or in one above it within the project.
func locate(name, listed, project string) string {
	for dir := filepath.Dir(listed); ; dir = filepath.Dir(dir) {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if _, err := os.Stat(path); err == nil || dir == project || dir == filepath.Dir(dir) {
			return path
		}
	}
}

func has(set *descriptorpb.FileDescriptorSet, name string) bool {
	return slices.ContainsFunc(set.GetFile(), func(f *descriptorpb.FileDescriptorProto) bool { return f.GetName() == name })
}

// include adds a file and all that it imports.
func include(set *descriptorpb.FileDescriptorSet, file protoreflect.FileDescriptor) {
	if has(set, file.Path()) {
		return
	}
	set.File = append(set.File, protodesc.ToFileDescriptorProto(file))
	for i := range file.Imports().Len() {
		include(set, file.Imports().Get(i))
	}
}

// link resolves a set, which may lack the standard files.
func link(set *descriptorpb.FileDescriptorSet) (*protoregistry.Files, error) {
	for _, name := range missing(set) {
		if file, err := protoregistry.GlobalFiles.FindFileByPath(name); err == nil {
			include(set, file)
		}
	}
	return protodesc.NewFiles(set)
}

// missing lists the files that a set imports and does not hold.
func missing(set *descriptorpb.FileDescriptorSet) (names []string) {
	for _, file := range set.GetFile() {
		for _, name := range file.GetDependency() {
			if !has(set, name) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
