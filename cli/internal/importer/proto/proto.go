// Package proto imports a gRPC service from its .proto files, from a descriptor set, or from its reflection.
//
// Each method becomes a root field with @grpc. The descriptors are written beside
// the schema, so the project needs neither the files nor reflection afterwards.
package proto

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"google.golang.org/genproto/googleapis/api/annotations"
	protobuf "google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/mainstay/mainstay/cli/internal/importer"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/naming"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/sdl"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/shape"
	"github.com/mainstay/mainstay/internal/protofile"
)

// Options say what to import, and where to.
type Options struct {
	importer.Options
	// Sources holds files, or one URL. Headers go with the request to that.
	Sources, Headers []string
	// ImportPaths lists folders in which to look for imports, before those above each file.
	ImportPaths []string
}

// Import writes the service's schema and descriptors, and adds the service to the settings unless this is an update.
func Import(ctx context.Context, opts Options) (*importer.Result, error) {
	remote, err := importer.ParseRemote(opts.Sources, opts.Headers)
	if err != nil {
		return nil, err
	}
	d, err := describe(ctx, remote, opts)
	if err != nil {
		return nil, err
	}
	title := strings.Join(naming.Words(string(d.services[0].Name())), " ")
	source := importer.FileSource("proto", title, opts.Sources...)
	if remote != nil {
		source = remote.Source("proto", title)
	}
	project, err := importer.Open(opts.Options, source)
	if err != nil {
		return nil, err
	}
	project.Locate(remote, "")
	project.Service.Descriptors = d.set

	var all []method
	for _, service := range d.services {
		for i := range service.Methods().Len() {
			all = append(all, method{service.Methods().Get(i)})
		}
	}
	chosen, err := importer.Choose(project, all, nil)
	if err != nil {
		return nil, err
	}
	b := &builder{
		Project: project, types: shape.NewWriter(project.Schema, false),
		shapes: &shapes{known: map[protoreflect.FullName]*shape.Shape{}, protoNames: project.UsesSnakeCase()},
	}
	for _, m := range chosen {
		if err := b.addMethod(m); err != nil {
			project.Skip(m, err)
		}
	}
	return project.Write()
}

type method struct{ protoreflect.MethodDescriptor }

// Names implements [importer.Operation].
func (m method) Names() []string {
	return []string{protofile.MethodName(m), string(m.Parent().Name()) + "/" + string(m.Name()), string(m.Name()), m.fieldName()}
}

func (m method) fieldName() string {
	name := cmp.Or(naming.Camel(string(m.Name())), "call")
	if m.isRead() {
		return naming.Query(name)
	}
	return name
}

var (
	readName = regexp.MustCompile(`^(Get|BatchGet|List|Search)([A-Z]|$)`)
	// twoVerbs finds a name such as GetOrCreate.
	twoVerbs = regexp.MustCompile(`[a-z](And|Or)[A-Z]`)
)

// isRead reports whether a method surely changes nothing. Queries are retried and shared, so in doubt it is a mutation.
func (m method) isRead() bool {
	options, _ := m.Options().(*descriptorpb.MethodOptions)
	if level := options.GetIdempotencyLevel(); level != descriptorpb.MethodOptions_IDEMPOTENCY_UNKNOWN {
		return level == descriptorpb.MethodOptions_NO_SIDE_EFFECTS
	}
	if rule, _ := protobuf.GetExtension(options, annotations.E_Http).(*annotations.HttpRule); rule.GetPattern() != nil {
		return rule.GetGet() != ""
	}
	return readName.MatchString(string(m.Name())) && !twoVerbs.MatchString(string(m.Name()))
}

// builder holds the state of one import.
type builder struct {
	*importer.Project
	*shapes
	types *shape.Writer
}

// addMethod adds the root field for a method, or says why it cannot.
func (b *builder) addMethod(m method) error {
	request := b.message(m.Input())
	if m.IsStreamingClient() {
		return errors.New("it takes a stream")
	} else if request.Kind != shape.Object {
		return fmt.Errorf("it takes a bare %s, and @grpc sends an object", m.Input().Name())
	}
	root := ast.Mutation
	if m.IsStreamingServer() {
		root = ast.Subscription
	} else if b.IsQuery(m, m.isRead()) {
		root = ast.Query
	}
	field := &sdl.Field{Description: comment(m), Section: string(m.Parent().FullName())}
	field.Name = b.Schema.ClaimRootField(root, m.fieldName(), naming.Camel(string(m.Parent().Name()+"_"+m.Name())))
	call := []sdl.Argument{sdl.Arg("service", b.Schema.Service), sdl.Arg("method", protofile.MethodName(m))}

	for _, p := range request.Properties {
		field.Arguments = append(field.Arguments, b.types.InputField(p, field.Name+"("+p.Field+":)"))
	}
	if body := b.types.ToWire("$args", request); body != "$args" {
		call = append(call, sdl.Arg("body", body))
	}

	reply, convert := b.message(m.Output()), "true" // an empty reply says only that the call succeeded
	if reply.Kind == shape.Object && reply.Properties == nil {
		reply.Shape = shape.Named("Boolean")
	} else {
		convert = b.types.FromWire(reply)
	}
	if convert != "" {
		call = append(call, sdl.Arg("select", convert))
	}
	if root == ast.Query && strings.HasPrefix(string(m.Name()), "Get") { // a lookup, whose subject may not exist
		reply.Nullable, call = true, append(call, sdl.Argument{Name: "nullOn", Value: "[404]"})
	}
	field.Type, field.Directives = b.types.OutputType(reply, field.Name), []sdl.Directive{{Name: "grpc", Arguments: call}}
	if options, _ := m.Options().(*descriptorpb.MethodOptions); options.GetDeprecated() {
		field.Directives = append(field.Directives, sdl.Deprecated)
	}
	b.Schema.AddRootField(root, field)
	return nil
}
