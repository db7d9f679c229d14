// Package protofile reads .proto files and descriptor sets.
package protofile

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	_ "google.golang.org/genproto/googleapis/api/annotations" // so that google/api/*.proto need not be on disk
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/mainstay/mainstay/internal/textfile"
)

// IsSource reports whether a path names a .proto file, and not a descriptor set.
func IsSource(path string) bool { return strings.EqualFold(filepath.Ext(path), ".proto") }

// Read reads a descriptor set, or a .proto file with the imports that [Locate] finds.
func Read(path, project string) (*protoregistry.Files, error) {
	var set *descriptorpb.FileDescriptorSet
	var err error
	if IsSource(path) {
		set, err = Compile(func(name string) string { return Locate(name, path, project) }, filepath.Base(path))
	} else {
		set, err = ReadSet(path)
	}
	if err != nil {
		return nil, err
	}
	return Link(set)
}

// ReadSet reads a descriptor set.
func ReadSet(path string) (*descriptorpb.FileDescriptorSet, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	set := &descriptorpb.FileDescriptorSet{}
	if proto.Unmarshal(data, set) != nil || len(set.GetFile()) == 0 {
		return nil, errors.New("not a descriptor set")
	}
	return set, nil
}

// Compile returns the named files, with their comments and all that they import. locate gives the path for a name.
func Compile(locate func(name string) string, names ...string) (*descriptorpb.FileDescriptorSet, error) {
	onDisk := &protocompile.SourceResolver{Accessor: func(name string) (io.ReadCloser, error) {
		text, err := textfile.Read(locate(name))
		return io.NopCloser(strings.NewReader(text)), err
	}}
	builtIn := protocompile.ResolverFunc(func(name string) (protocompile.SearchResult, error) {
		file, err := protoregistry.GlobalFiles.FindFileByPath(name)
		return protocompile.SearchResult{Desc: file}, err
	})
	compiler := protocompile.Compiler{
		Resolver:       protocompile.WithStandardImports(protocompile.CompositeResolver{onDisk, builtIn}),
		SourceInfoMode: protocompile.SourceInfoStandard,
	}
	compiled, err := compiler.Compile(context.Background(), names...)
	if err != nil {
		return nil, err
	}
	set := &descriptorpb.FileDescriptorSet{}
	for _, file := range compiled {
		include(set, file)
	}
	return set, nil
}

// Locate finds an imported file in the folder of the listed one, or in one above it within the project.
func Locate(name, listed, project string) string {
	for dir := filepath.Dir(listed); ; dir = filepath.Dir(dir) {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if _, err := os.Stat(path); err == nil || dir == project || dir == filepath.Dir(dir) {
			return path
		}
	}
}

// Has reports whether a set holds the file of that name.
func Has(set *descriptorpb.FileDescriptorSet, name string) bool {
	return slices.ContainsFunc(set.GetFile(), func(f *descriptorpb.FileDescriptorProto) bool { return f.GetName() == name })
}

// include adds a file and all that it imports.
func include(set *descriptorpb.FileDescriptorSet, file protoreflect.FileDescriptor) {
	if Has(set, file.Path()) {
		return
	}
	set.File = append(set.File, protodesc.ToFileDescriptorProto(file))
	for i := range file.Imports().Len() {
		include(set, file.Imports().Get(i))
	}
}

// Link resolves a set, which may lack the standard files.
func Link(set *descriptorpb.FileDescriptorSet) (*protoregistry.Files, error) {
	for _, name := range Missing(set) {
		if file, err := protoregistry.GlobalFiles.FindFileByPath(name); err == nil {
			include(set, file)
		}
	}
	return protodesc.NewFiles(set)
}

// Missing lists the files that a set imports and does not hold.
func Missing(set *descriptorpb.FileDescriptorSet) (names []string) {
	for _, file := range set.GetFile() {
		for _, name := range file.GetDependency() {
			if !Has(set, name) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// MethodName returns "package.Service/Method".
func MethodName(m protoreflect.MethodDescriptor) string {
	return string(m.Parent().FullName()) + "/" + string(m.Name())
}

// IsWellKnown reports whether a message has a JSON form of its own, as Timestamp does.
func IsWellKnown(m protoreflect.MessageDescriptor) bool {
	switch name := m.Name(); {
	case m.FullName().Parent() != "google.protobuf":
		return false
	default:
		return name == "Any" || name == "Duration" || name == "FieldMask" || name == "Struct" || name == "Timestamp" ||
			m.ParentFile().Path() != "google/protobuf/descriptor.proto" && strings.HasSuffix(string(name), "Value") && name != "EnumValue"
	}
}
