package codec

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"sync"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
)

// Origins remembers the JSON that models were decoded from. A resolver can then
// return a model that it got from a service, and expressions such as
// ".seller_id" still find the members that the model has no place for.
type Origins struct{ byModel sync.Map }

func (o *object) origin() value.Value {
	if o.origins == nil || o.typ.goType.Kind() != reflect.Pointer {
		return value.Value{}
	}
	known, _ := o.origins.byModel.Load(o.model)
	origin, _ := known.(value.Value)
	return origin
}

// decode fills a model from a service's reply or a stored result. What v lacks stays zero.
func (typ *objectType) decode(d Decoder, v value.Value, target reflect.Value) error {
	if ok, err := expect(v, value.Object); !ok {
		return err
	}
	switch {
	case target.Kind() == reflect.Interface:
		return fmt.Errorf("the model of %s is the Go interface %s, which cannot be made from JSON", typ.name, typ.goType)
	case v.Get(incompleteKey).Exists():
		return fmt.Errorf("this %s was stored without its unexported fields or its cycles, so it cannot be made again", typ.goType)
	}
	allocate(target)
	model := target.Interface()
	if err := typ.extras().decode(v, model); err != nil {
		return err
	}
	fields := d.Schema.Objects[typ.name].Fields
	for _, m := range typ.members {
		if m.set == nil {
			continue
		}
		if err := m.decode(d, fields[m.name], v, model); err != nil {
			return within(m.name, err)
		}
	}
	// Values of size zero all have one address.
	if target.Kind() == reflect.Pointer && typ.goType.Elem().Size() > 0 {
		d.Origins.byModel.Store(model, v)
	}
	return nil
}

// decode sets the member to what a client that selected it would get.
func (m *member) decode(d Decoder, field *schema.Field, parent value.Value, model any) error {
	// An object computed beneath another could be its own parent again, without end.
	if field.Value != nil && field.Source == nil && len(field.Def.Arguments) == 0 && (!m.composite || !d.computed) {
		computed, err := field.Value.Eval(parent, d.Caller.Env(value.NewObject(), parent, field.Value.Uses()))
		if err != nil {
			return err
		}
		if d.computed = true; !computed.IsNull() {
			return m.set(d, computed, model)
		}
	}
	v := Given(field, parent)
	if !v.Exists() {
		return nil
	}
	err := m.set(d, v, model)
	if m.shadowed {
		return nil // under this name the service is free to keep something else, such as a key
	}
	return err
}

// Given returns what JSON holds for a field, under its name or its snake_case name.
func Given(field *schema.Field, parent value.Value) value.Value {
	v := parent.Get(field.Def.Name)
	if !v.Exists() && field.SnakeName != "" {
		return parent.Get(field.SnakeName)
	}
	return v
}

// Decode fills the variable that target points to. Models, and slices of them,
// are read as the schema says, and anything else as encoding/json does.
func (m *Models) Decode(d Decoder, v value.Value, target any) error {
	return m.decode(d, v, reflect.ValueOf(target).Elem())
}

func (m *Models) decode(d Decoder, v value.Value, target reflect.Value) error {
	t := target.Type()
	switch {
	case m.byGoType[t] != nil:
		return m.byGoType[t].decode(d, v, target)
	case m.byGoType[reflect.PointerTo(t)] != nil:
		return m.decode(d, v, target.Addr())
	case t.Kind() != reflect.Slice || m.byGoType[t.Elem()] == nil && m.byGoType[reflect.PointerTo(t.Elem())] == nil:
		return json.Unmarshal(v.AppendJSON(nil), target.Addr().Interface())
	}
	if ok, err := expect(v, value.List); !ok {
		return err
	}
	target.Set(reflect.MakeSlice(t, v.Len(), v.Len()))
	for i, item := range v.Items() {
		if err := m.decode(d, item, target.Index(i)); err != nil {
			return within(strconv.Itoa(i), err)
		}
	}
	return nil
}

// allocate makes a model ready for its fields to be set, those of the structs that it embeds included.
func allocate(model reflect.Value) { allocateTo(model, maxEmbedding) }

// maxEmbedding stops at a struct that embeds a pointer to itself.
const maxEmbedding = 8

func allocateTo(model reflect.Value, depth int) {
	switch model.Kind() {
	case reflect.Map:
		if model.CanSet() {
			model.Set(reflect.MakeMap(model.Type()))
		}
	case reflect.Pointer:
		if model.IsNil() && model.CanSet() {
			model.Set(reflect.New(model.Type().Elem()))
		}
		allocateTo(model.Elem(), depth)
	case reflect.Struct:
		for i := range model.NumField() {
			if depth > 0 && model.Type().Field(i).Anonymous {
				allocateTo(model.Field(i), depth-1)
			}
		}
	default:
	}
}
