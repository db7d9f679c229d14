package typed

import (
	"context"

	"github.com/mainstay/mainstay/internal/subgraph"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers/typed/codec"
)

// KeyPaths says where in an entity's key each argument of its resolver is, or each field of its resolver's input.
type KeyPaths = map[string]subgraph.Path

// Entity binds one of gqlgen's entity resolvers, such as FindProductByID.
func Entity[T any](b *Bindings, name string, t codec.Type[T], paths KeyPaths, find func(context.Context, Args) (T, error), arguments ...codec.Argument) *Field {
	resolve := func(ctx context.Context, key, _ Args) (T, error) { return find(ctx, key) }
	return Resolve(b, keyObject[Args](), name, t, resolve).byKey(paths, func(d codec.Decoder, key value.Value) (any, error) {
		args := make(Args, len(arguments))
		return args, d.Arguments(arguments, key, args)
	})
}

// Entities binds an entity resolver of many keys, such as FindManyProductByIDs.
func Entities[K, T any](b *Bindings, name string, t codec.Type[T], paths KeyPaths, find func(context.Context, []K) ([]T, error), input codec.Type[K]) *Field {
	resolve := func(ctx context.Context, keys []K, _ Args) ([]T, error) { return find(ctx, keys) }
	return Batch(b, keyObject[K](), name, t, resolve).byKey(paths, func(d codec.Decoder, key value.Value) (any, error) {
		return input.Decode(d, key)
	})
}

// keyObject is the type that entity resolvers are fields of. Its values are keys.
func keyObject[K any]() codec.Object[K] {
	return codec.NewObject[K](new(codec.Models), subgraph.EntityUnion)
}

// byKey decodes the field's parent as a key. That is client input, so a bad one is no fault of the resolver's.
func (f *Field) byKey(paths KeyPaths, decode func(codec.Decoder, value.Value) (any, error)) *Field {
	f.parent = func(in *invocation) (any, error) {
		key, err := decode(codec.Decoder{Context: in}, subgraph.Flatten(in.parent(), paths))
		if err != nil {
			return nil, in.badArgument(err)
		}
		return key, nil
	}
	return f
}
