package typed

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers/typed/codec"
)

// gqlgenContexts answers gqlgen's context helpers: graphql.GetFieldContext,
// AddError and the rest. Most resolvers use none, so it is built on demand.
type gqlgenContexts struct {
	context.Context

	mu sync.Mutex
	// added holds what the resolver gave to graphql.AddError.
	added []*gqlerror.Error
}

// gqlgenKeyType is the unexported type of gqlgen's context keys, learnt by watching it ask for one.
var gqlgenKeyType = func() reflect.Type {
	spy := &keySpy{Context: context.Background()}
	graphql.GetFieldContext(spy)
	return reflect.TypeOf(spy.key)
}()

type keySpy struct {
	context.Context
	key any
}

func (s *keySpy) Value(key any) any {
	s.key = key
	return nil
}

func isGqlgenKey(key any) bool { return reflect.TypeOf(key) == gqlgenKeyType }

func (in *invocation) gqlgenContexts() *gqlgenContexts {
	if built := in.gqlgen.Load(); built != nil {
		return built
	}
	in.readsQuery.Store(true)
	g := &gqlgenContexts{}
	operation, field := in.describeForGqlgen()
	ctx := graphql.WithOperationContext(context.Background(), operation)
	ctx = graphql.WithResponseContext(ctx, g.keep, in.recovered)
	parent := field.Parent
	ctx = graphql.WithFieldContext(ctx, field)
	field.Parent = parent // which WithFieldContext takes from ctx
	root := field
	for at := field; at != nil; at = at.Parent {
		if at.Field.Field != nil {
			root = at
		}
	}
	g.Context = graphql.WithRootFieldContext(ctx, &graphql.RootFieldContext{Object: root.Object, Field: root.Field})
	in.gqlgen.CompareAndSwap(nil, g)
	return in.gqlgen.Load()
}

// keep is the presenter behind graphql.AddError. The error is presented when the resolver returns.
func (g *gqlgenContexts) keep(ctx context.Context, err error) *gqlerror.Error {
	added := graphql.DefaultErrorPresenter(ctx, err)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.added = append(g.added, added)
	return added
}

// describeForGqlgen describes the operation and the field, with arguments of the types that resolvers take.
func (in *invocation) describeForGqlgen() (*graphql.OperationContext, *graphql.FieldContext) {
	info := in.input.Info
	if info == nil {
		return in.describeQueued()
	}
	field := in.fieldContext()
	field.Args, field.IsMethod, field.IsResolver = in.args, in.field.isMethod, in.field.isResolver
	for above := field.Parent; above != nil; above = above.Parent {
		in.typeArguments(above)
	}
	operation := info.OperationContext()
	field.Child = in.child(operation)
	return operation, field
}

// typeArguments decodes the arguments of another Go field. Their directives are for that field's own call.
func (in *invocation) typeArguments(field *graphql.FieldContext) {
	if len(field.Args) == 0 {
		return
	}
	if f := in.fields[field.Object+"."+field.Field.Name]; f != nil {
		args := Args{}
		if (codec.Decoder{Context: in.Context, SkipDirectives: true}).Arguments(f.arguments, value.Marshal(field.Args), args) == nil {
			field.Args = args
		}
	}
}

// child returns FieldContext.Child, with which a resolver looks ahead at the fields beneath it.
func (in *invocation) child(operation *graphql.OperationContext) func(context.Context, graphql.CollectedField) (*graphql.FieldContext, error) {
	return func(ctx context.Context, field graphql.CollectedField) (*graphql.FieldContext, error) {
		child := &graphql.FieldContext{
			Parent: graphql.GetFieldContext(ctx), Object: field.ObjectDefinition.Name, Field: field,
			Args: field.ArgumentMap(operation.Variables), Child: in.child(operation),
		}
		in.typeArguments(child)
		return child, nil
	}
}

// describeQueued stands in for the operation that a queued write has outlived.
func (in *invocation) describeQueued() (*graphql.OperationContext, *graphql.FieldContext) {
	def := in.def.Def
	node := &ast.Field{Name: def.Name, Alias: def.Name, Definition: def, ObjectDefinition: in.def.Parent.Def}
	operation := &ast.OperationDefinition{Operation: in.def.Root, SelectionSet: ast.SelectionSet{node}}
	return &graphql.OperationContext{
			Doc: &ast.QueryDocument{Operations: ast.OperationList{operation}}, Operation: operation, Headers: in.input.Caller.Header,
		}, &graphql.FieldContext{
			Object: node.ObjectDefinition.Name, Field: graphql.CollectedField{Field: node}, Args: in.args, IsMethod: true, IsResolver: true,
		}
}

// flush passes on the extensions that the resolver registered, and returns the errors that it added.
func (in *invocation) flush() []*gqlerror.Error {
	g := in.gqlgen.Load()
	if g == nil || in.input.Info == nil {
		return nil
	}
	extensions := graphql.GetExtensions(g)
	for _, key := range slices.Sorted(maps.Keys(extensions)) {
		in.input.Info.Extend(key, value.Marshal(extensions[key]))
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.added)
}
