package codec

import (
	"context"
	"fmt"
	"reflect"

	"github.com/mainstay/mainstay/internal/value"
)

// Models holds the object types of one schema.
type Models struct {
	// Failure turns the error of a model's method into what the client may see.
	Failure func(error) error

	byGoType map[reflect.Type]*objectType
}

// Object is an object type whose model is R: a pointer to a struct, a map or an interface.
type Object[R any] struct {
	Type[R]
	typ *objectType
}

type objectType struct {
	name    string
	models  *Models
	goType  reflect.Type
	members []*member
	byName  map[string]*member
	// typename exists for a type that belongs to an interface or a union.
	typename value.Value
	extras   func() *extras
}

// member is a GraphQL field that the model holds or computes without a call.
type member struct {
	name string
	// goName is the struct field behind it, if there is one.
	goName string
	get    func(e Encoder, model any) value.Value
	// read is get without the encoding.
	read func(model any) (any, error)
	// set is nil for a method.
	set func(d Decoder, v value.Value, model any) error
	// shadowed is set when clients get the field from a call or from @value instead.
	shadowed  bool
	composite bool
}

// NewObject declares an object type. Its members are added afterwards, so that types can refer to each other.
func NewObject[R any](models *Models, name string) Object[R] {
	typ := &objectType{name: name, models: models, goType: reflect.TypeFor[R](), byName: map[string]*member{}}
	typ.extras = lazyExtras(typ)
	if models.byGoType == nil {
		models.byGoType = map[reflect.Type]*objectType{}
	}
	if _, shared := models.byGoType[typ.goType]; !shared && typ.goType.Kind() == reflect.Pointer {
		models.byGoType[typ.goType] = typ
	}
	return Object[R]{typ: typ, Type: Type[R]{
		composite: true,
		encode: func(e Encoder, p *R) value.Value {
			if isNil(*p) {
				return value.NewNull()
			}
			return value.Of(&object{typ: typ, model: *p, origins: e.Origins})
		},
		decode: func(d Decoder, v value.Value, p *R) error {
			if model, ok := Model(v).(R); ok {
				*p = model
				return nil
			}
			return typ.decode(d, v, reflect.ValueOf(p).Elem())
		},
	}}
}

// Name returns the type's GraphQL name.
func (o Object[R]) Name() string { return o.typ.name }

// Read returns the Go value of one of model's members, or nil when it has none.
func (o Object[R]) Read(model any, name string) (any, error) { return o.typ.byName[name].read(model) }

func (typ *objectType) add(m *member) {
	typ.members = append(typ.members, m)
	typ.byName[m.name] = m
}

// Field binds a GraphQL field to the struct field goName.
func Field[R, T any](o Object[R], name, goName string, t Type[T], at func(R) *T) {
	o.typ.add(&member{
		name:      name,
		goName:    goName,
		composite: t.composite,
		get:       func(e Encoder, model any) value.Value { return t.encode(e, at(model.(R))) },
		read:      func(model any) (any, error) { return *at(model.(R)), nil },
		set:       func(d Decoder, v value.Value, model any) error { return t.decode(d, v, at(model.(R))) },
	})
}

// Shadowed is [Field] for a field that clients get from a call or from @value.
// Resolvers and expressions may still read what the struct holds.
func Shadowed[R, T any](o Object[R], name, goName string, t Type[T], at func(R) *T) {
	Field(o, name, goName, t, at)
	o.typ.byName[name].shadowed = true
}

// Method binds a GraphQL field to a method that takes no context and no arguments.
// When ok is false the field is null.
func Method[R, T any](o Object[R], name string, t Type[T], call func(R) (v T, ok bool, err error)) {
	o.typ.add(&member{name: name, composite: t.composite, get: func(e Encoder, model any) value.Value {
		switch v, ok, err := call(model.(R)); {
		case err != nil:
			return value.Fail(o.typ.models.Failure(err))
		case !ok:
			return value.NewNull()
		default:
			return t.encode(e, &v)
		}
	}, read: func(model any) (any, error) {
		v, ok, err := call(model.(R))
		if !ok {
			return nil, err
		}
		return v, err
	}})
}

// Entry binds a GraphQL field to the entry of that name in a map.
func Entry[T any](o Object[map[string]any], name string, t Type[T]) {
	Method(o, name, t, func(model map[string]any) (T, bool, error) { return Lookup[T](model, name) })
	o.typ.byName[name].set = func(d Decoder, v value.Value, model any) (err error) {
		model.(map[string]any)[name], err = t.Decode(d, v)
		return err
	}
}

// Lookup reads a map's entry, which holds a T or what a T points to.
func Lookup[T any](model map[string]any, name string) (v T, ok bool, err error) {
	entry := model[name]
	if v, ok = entry.(T); ok || entry == nil {
		return v, ok, nil
	}
	pointer := reflect.New(reflect.TypeOf(entry))
	pointer.Elem().Set(reflect.ValueOf(entry))
	if v, ok = reflect.TypeAssert[T](pointer); !ok {
		err = fmt.Errorf("the map's entry %q is a %T, not a %T", name, entry, v)
	}
	return v, ok, err
}

// object presents a model to the executor as a value.
type object struct {
	typ     *objectType
	model   any
	origins *Origins
}

// Model returns the Go value that v stands for, or nil when v is not a model.
func Model(v value.Value) any {
	if o, ok := v.Native().(*object); ok {
		return o.model
	}
	return nil
}

// GoValue is what a child's FieldContext shows as its parent's Result.
func (o *object) GoValue() any { return o.model }

func (*object) Kind() value.Kind { return value.Object }

// Member finds a field of the schema, else a struct field that the schema does
// not name, else a member of the JSON that the model was decoded from.
func (o *object) Member(name, _ string) (v value.Value) {
	defer recoverInto(&v)
	m := o.typ.byName[name]
	switch {
	case m != nil && !m.shadowed:
		return m.get(o.encoder(), o.model)
	case name == typenameKey:
		return o.typ.typename
	}
	// The struct holds a shadowed field's computed value. Its expression needs the input, which is in the original JSON.
	origin := o.origin().Get(name)
	switch {
	case m == nil:
		return o.typ.extras().member(o.model, name, origin)
	case origin.Exists():
		return origin
	}
	return m.get(o.encoder(), o.model)
}

func (o *object) encoder() Encoder { return Encoder{Context: context.Background(), Origins: o.origins} }

func isNil(model any) bool {
	switch v := reflect.ValueOf(model); v.Kind() {
	case reflect.Pointer, reflect.Map, reflect.Slice:
		return v.IsNil()
	default:
		return model == nil
	}
}
