package proto

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bufbuild/protocompile/reporter"
	protobuf "google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/mainstay/mainstay/cli/internal/importer"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/protofile"
	"github.com/mainstay/mainstay/internal/textfile"
	"github.com/mainstay/mainstay/resolvers/grpc"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

// description is the gRPC services to import.
type description struct {
	services []protoreflect.ServiceDescriptor
	// set is the descriptor set that holds them, without its comments.
	set []byte
}

func describe(ctx context.Context, remote *importer.Remote, opts Options) (*description, error) {
	var set *descriptorpb.FileDescriptorSet
	var err error
	isWanted := func(protoreflect.ServiceDescriptor) bool { return true }
	switch isSet := func(path string) bool { return !protofile.IsSource(path) }; {
	case remote != nil:
		var names []string
		err = remote.Ask(ctx, func(ctx context.Context, service *upstream.Service) (err error) {
			names, set, err = grpc.Reflect(ctx, service)
			return err
		})
		isWanted = func(s protoreflect.ServiceDescriptor) bool { return slices.Contains(names, string(s.FullName())) }
	case !slices.ContainsFunc(opts.Sources, isSet):
		var names []string
		set, names, err = compile(opts.Sources, opts.ImportPaths)
		isWanted = func(s protoreflect.ServiceDescriptor) bool { return slices.Contains(names, s.ParentFile().Path()) }
	case len(opts.Sources) > 1:
		err = errors.New("give .proto files, or one descriptor set")
	default:
		if set, err = protofile.ReadSet(opts.Sources[0]); err != nil {
			err = problem.List{{
				File: opts.Sources[0], Message: err.Error(),
				Hint: "Give .proto files, a descriptor set made with protoc --include_imports --descriptor_set_out, or a URL such as http://127.0.0.1:9000.",
			}}
		}
	}
	if err != nil {
		return nil, err
	}
	return newDescription(set, isWanted)
}

func newDescription(set *descriptorpb.FileDescriptorSet, isWanted func(protoreflect.ServiceDescriptor) bool) (*description, error) {
	// Decoding it again gives options, such as google.api.http, their Go types.
	encoded, err := protobuf.Marshal(set)
	if err == nil {
		err = protobuf.Unmarshal(encoded, set)
	}
	if err != nil {
		return nil, err
	}
	files, err := protofile.Link(set)
	if err != nil {
		return nil, fmt.Errorf("the descriptors are not complete: %w", err)
	}
	d := &description{}
	slices.SortFunc(set.GetFile(), func(a, b *descriptorpb.FileDescriptorProto) int { return strings.Compare(a.GetName(), b.GetName()) })
	for _, written := range set.GetFile() {
		written.SourceCodeInfo = nil
		file, _ := files.FindFileByPath(written.GetName())
		for i := range file.Services().Len() {
			// gRPC's own services, such as reflection and health, are not the service's API.
			if service := file.Services().Get(i); isWanted(service) && !isGRPCsOwn.MatchString(string(service.FullName())) {
				d.services = append(d.services, service)
			}
		}
	}
	if d.services == nil {
		return nil, errors.New("the description has no gRPC service")
	}
	d.set, err = protobuf.MarshalOptions{Deterministic: true}.Marshal(set)
	return d, err
}

var isGRPCsOwn = regexp.MustCompile(`^grpc\.(reflection|health|channelz)\.`)

// compile returns the listed files with their imports, and the names that the listed ones have among them.
func compile(paths, importPaths []string) (_ *descriptorpb.FileDescriptorSet, names []string, _ error) {
	l := &locator{importPaths: importPaths, paths: map[string]string{}}
	for _, path := range paths {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, nil, err
		}
		if _, err := textfile.Read(path); err != nil {
			return nil, nil, problem.List{{File: path, Message: err.Error()}}
		}
		l.listed = append(l.listed, absolute)
	}
	// A file that another imports must go by that name, or it would be defined twice. A first pass finds those names.
	for _, path := range l.listed {
		if _, err := protofile.Compile(l.locate, path); err != nil {
			return nil, nil, l.problem(err)
		}
	}
	for _, path := range l.listed {
		if name := l.name(path); !slices.Contains(names, name) {
			l.paths[name], names = path, append(names, name)
		}
	}
	set, err := protofile.Compile(l.locate, names...)
	if err != nil {
		return nil, nil, l.problem(err)
	}
	return set, names, nil
}

// locator finds the files that are imported, and remembers where.
type locator struct {
	listed, importPaths []string

	mu    sync.Mutex
	paths map[string]string
}

func (l *locator) locate(name string) string {
	if slices.Contains(l.listed, name) {
		return name
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	var candidates []string
	for _, dir := range l.importPaths {
		path, _ := filepath.Abs(filepath.Join(dir, filepath.FromSlash(name)))
		candidates = append(candidates, path)
	}
	for _, path := range l.listed {
		candidates = append(candidates, protofile.Locate(name, path, ""))
	}
	if i := slices.IndexFunc(candidates, func(path string) bool { _, err := os.Stat(path); return err == nil }); i >= 0 && l.paths[name] == "" {
		l.paths[name] = candidates[i]
	}
	return l.paths[name]
}

// name returns the name by which a listed file is imported, or else the shortest end of its path that is free.
func (l *locator) name(path string) string {
	for _, name := range slices.Sorted(maps.Keys(l.paths)) {
		if l.paths[name] == path {
			return name
		}
	}
	steps := strings.Split(filepath.ToSlash(path), "/")
	for from := len(steps) - 1; from > 0; from-- {
		if name := strings.Join(steps[from:], "/"); l.paths[name] == "" {
			return name
		}
	}
	return path
}

func (l *locator) problem(err error) error {
	at, ok := errors.AsType[reporter.ErrorWithPos](err)
	if !ok {
		return err
	}
	p := problem.Problem{File: l.locate(at.GetPosition().Filename), Line: at.GetPosition().Line, Column: at.GetPosition().Col, Message: at.Unwrap().Error()}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, protoregistry.NotFound) {
		p.Message, p.Hint = "this import was not found", "Name the folder that its path starts from with --import-path."
	}
	return problem.List{p}
}
