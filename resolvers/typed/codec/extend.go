package codec

import (
	"cmp"
	"context"
	"maps"
	"reflect"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// Extend implements [resolvers.Extendable]. It sets the members on a copy of the
// model, since the resolver or a cache may hand the same one to other requests.
func (o *object) Extend(by resolvers.Extender, members value.Value) (v value.Value) {
	defer recoverInto(&v)
	extended := &object{typ: o.typ, model: shallowCopy(o.model), origins: cmp.Or(o.origins, new(Origins))}
	d := Decoder{Context: context.Background(), Schema: by.Schema, Caller: by.Caller, Origins: extended.origins}
	for name, member := range members.Members() {
		m := o.typ.byName[name]
		if m == nil || m.set == nil {
			continue
		}
		if err := m.set(d, by.Extend(o.Member(name, ""), member), extended.model); err != nil {
			return value.Fail(resolvers.Errorf(resolvers.BadUserInput, "Invalid representation: %s does not fit its type.", name))
		}
	}
	// Expressions also find the members that the model has no place for.
	if o.typ.goType.Kind() == reflect.Pointer && o.typ.goType.Elem().Size() > 0 {
		extended.origins.byModel.Store(extended.model, by.Extend(o.origin(), members))
	}
	return value.Of(extended)
}

func shallowCopy(model any) any {
	if entries, ok := model.(map[string]any); ok {
		return maps.Clone(entries)
	}
	original := reflect.ValueOf(model)
	if original.Kind() != reflect.Pointer {
		return model // a Go interface's value, which has no members to set
	}
	copied := reflect.New(original.Type().Elem())
	copied.Elem().Set(original.Elem())
	return copied.Interface()
}
