package live

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/mainstay/mainstay/cli/internal/introspection"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/protofile"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers/grpc"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

func (c *check) compareGRPC(ctx context.Context, service *upstream.Service) error {
	_, set, err := grpc.Reflect(ctx, service)
	if err != nil {
		return err
	}
	remote, err := protofile.Link(set)
	if err != nil {
		return err
	}
	var local []*protoregistry.Files
	for _, path := range c.settings.Proto {
		files, err := protofile.Read(path, filepath.Dir(c.cfg.File))
		if err != nil {
			return err
		}
		local = append(local, files)
	}
	for _, f := range c.fields {
		method, _, message, hint := grpc.FindMethod(f, remote)
		if method == nil {
			c.fail(f.Def.Position, hint, "%s: %s", f.Coordinate, message)
			continue
		}
		if own, _, _, _ := grpc.FindMethod(f, local...); own != nil {
			c.compareWire(f, own.Input(), method.Input())
			c.compareWire(f, own.Output(), method.Output())
		}
		c.reply(f, method.Output())
	}
	return nil
}

// compareWire compares a message of the `proto` files with the service's. If they disagree on a number, values are silently lost or misread.
func (c *check) compareWire(f *schema.Field, ours, theirs protoreflect.MessageDescriptor) {
	const hint = "Bring the service's `proto` files up to date."
	if !c.isNew("message "+string(ours.FullName()), string(theirs.FullName())) {
		return
	}
	for i := range ours.Fields().Len() {
		own := ours.Fields().Get(i)
		switch other := theirs.Fields().ByNumber(own.Number()); {
		case other == nil:
			c.fail(f.Def.Position, hint, "%s: %s is field %d, which %s does not have", f.Coordinate, own.FullName(), own.Number(), c.settings.Name)
		case own.Kind() != other.Kind() || own.IsList() != other.IsList() || own.Name() != other.Name():
			c.fail(f.Def.Position, hint, "%s: field %d of %s is %s, but %s has %s",
				f.Coordinate, own.Number(), ours.FullName(), declaration(own), c.settings.Name, declaration(other))
		case own.Message() != nil:
			c.compareWire(f, own.Message(), other.Message())
		}
	}
}

func declaration(field protoreflect.FieldDescriptor) string {
	kind := field.Kind().String()
	if field.Message() != nil {
		kind = string(field.Message().Name())
	}
	if field.IsList() {
		kind = "repeated " + kind
	}
	return kind + " " + string(field.Name())
}

// reply compares a field's type with what it takes of the reply, unless its `select` is more than a path.
func (c *check) reply(f *schema.Field, message protoreflect.MessageDescriptor) {
	t, selector := c.resultType(f), f.Expressions().Select
	var path []string
	if selector != nil {
		input, names, isPath := selector.Path()
		if path = names; !isPath || input != expr.Dot {
			return
		}
	}
	var field protoreflect.FieldDescriptor
	for _, name := range path {
		if message == nil || protofile.IsWellKnown(message) || field != nil && field.IsMap() {
			return
		} else if field = c.protoField(f, message, name); field == nil {
			return
		}
		message = field.Message()
	}
	if t != nil && field != nil {
		c.protoValue(f, t, field)
	} else if t != nil && t.Elem == nil {
		c.protoMessage(c.schema.Full.Types[t.Name()], message)
	}
}

// protoField returns a message's field by its key in a reply, or reports that there is none.
func (c *check) protoField(f *schema.Field, message protoreflect.MessageDescriptor, key string) protoreflect.FieldDescriptor {
	var keys []string
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		if keys = append(keys, field.JSONName()); c.settings.Keys == "snake_case" {
			keys[i] = string(field.Name())
		}
		if keys[i] == key {
			return field
		}
	}
	c.fail(f.Def.Position, problem.DidYouMean(key, slices.Values(keys), "Remove it, or give it a source of its own."),
		"%s: %s has no field %s", f.Coordinate, message.FullName(), key)
	return nil
}

func (c *check) protoMessage(def *ast.Definition, message protoreflect.MessageDescriptor) {
	if def.Kind != ast.Object || protofile.IsWellKnown(message) || !c.isNew(def.Name, string(message.FullName())) {
		return
	}
	for _, f := range c.served(def) {
		if field := c.protoField(f, message, c.key(f)); field != nil {
			c.protoValue(f, f.Def.Type, field)
		}
	}
}

func (c *check) protoValue(f *schema.Field, t *ast.Type, field protoreflect.FieldDescriptor) {
	def, message := c.schema.Full.Types[t.Name()], field.Message()
	switch {
	case def.Kind == ast.Scalar && !introspection.IsBuiltIn(def.Name), message != nil && protofile.IsWellKnown(message):
	case (t.Elem != nil) != field.IsList(), def.IsCompositeType() != (message != nil), def.Kind == ast.Scalar && !holds(def.Name, scalarOf(field.Kind())):
		c.mismatch(f.Def.Position, f.Coordinate, t, declaration(field))
	case message != nil && !field.IsMap():
		c.protoMessage(def, message)
	case def.Kind == ast.Enum && field.Enum() != nil && c.isNew(def.Name, string(field.Enum().FullName())):
		for i := range field.Enum().Values().Len() {
			if name := string(field.Enum().Values().Get(i).Name()); def.EnumValues.ForName(name) == nil {
				c.warn(def.Position, "Add it, or a field that has it will fail.", "%s lacks the value %s, which %s has", def.Name, name, c.settings.Name)
			}
		}
	}
}

// scalarOf returns the scalar of GraphQL's own that is most like a kind of field.
func scalarOf(kind protoreflect.Kind) string {
	switch kind {
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.EnumKind:
		return "String"
	case protoreflect.BoolKind:
		return "Boolean"
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		return "Float"
	default:
		return "Int"
	}
}
