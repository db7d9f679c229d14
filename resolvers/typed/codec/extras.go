package codec

import (
	"cmp"
	"encoding"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/mainstay/mainstay/internal/value"
)

// extras are the parts of a model that the schema does not name, such as the
// UserID behind a field `user`. Clients never see them, but resolvers and
// expressions read them, so they travel under their encoding/json names.
type extras struct {
	typ    *objectType
	fields []extraField
	// hidden are the struct fields that JSON cannot carry.
	hidden [][]int
}

type extraField struct {
	name  string
	index []int
}

func lazyExtras(typ *objectType) func() *extras {
	return sync.OnceValue(func() *extras {
		x := &extras{typ: typ}
		if typ.goType.Kind() != reflect.Pointer || typ.goType.Elem().Kind() != reflect.Struct {
			return x
		}
		_, protobuf := typ.goType.MethodByName("ProtoReflect") // its unexported fields are bookkeeping
		for _, f := range reflect.VisibleFields(typ.goType.Elem()) {
			tag, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			switch {
			case slices.ContainsFunc(typ.members, func(m *member) bool { return m.goName == f.Name }):
			case f.Anonymous && indirect(f.Type).Kind() == reflect.Struct: // its fields follow
			case f.IsExported() && tag != "-" && isData(f.Type, nil):
				x.fields = append(x.fields, extraField{cmp.Or(tag, f.Name), f.Index})
			case !protobuf && f.Type.PkgPath() != "sync":
				x.hidden = append(x.hidden, f.Index)
			}
		}
		return x
	})
}

// isData reports whether values of t come back whole from JSON. enclosing holds the types around it.
func isData(t reflect.Type, enclosing []reflect.Type) bool {
	switch reflect.New(t).Interface().(type) {
	case json.Unmarshaler, encoding.TextUnmarshaler:
		return true
	}
	if slices.Contains(enclosing, t) {
		return false
	}
	enclosing = append(enclosing, t)
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return isData(t.Elem(), enclosing)
	case reflect.Struct:
		for f := range t.Fields() {
			if !f.IsExported() || f.Tag.Get("json") == "-" || !isData(f.Type, enclosing) {
				return false
			}
		}
		return true
	case reflect.Interface:
		return t.NumMethod() == 0
	case reflect.Chan, reflect.Func, reflect.UnsafePointer, reflect.Complex64, reflect.Complex128:
		return false
	default:
		return true
	}
}

func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// fieldOf returns a struct field of model. It is not valid beneath an embedded nil pointer.
func fieldOf(model any, index []int) reflect.Value {
	field, _ := reflect.ValueOf(model).Elem().FieldByIndexErr(index)
	return field
}

func (x *extras) names(model any) []string {
	if entries, ok := model.(map[string]any); ok {
		return slices.Sorted(maps.Keys(entries))
	}
	names := make([]string, len(x.fields))
	for i, f := range x.fields {
		names[i] = f.name
	}
	return names
}

// member returns the extra of that name. origin is the member in the JSON that
// the model came from. It is used when the struct's field is zero, so a null key stays null.
func (x *extras) member(model any, name string, origin value.Value) value.Value {
	if entries, ok := model.(map[string]any); ok {
		return value.Marshal(entries[name])
	}
	for _, f := range x.fields {
		if f.name != name {
			continue
		}
		if field := fieldOf(model, f.index); field.IsValid() && (!field.IsZero() || !origin.Exists()) {
			return value.Marshal(field.Addr().Interface())
		}
	}
	return origin
}

// incomplete reports whether the model may hold something that its JSON lacks.
func (x *extras) incomplete(model any) bool {
	return x.typ.goType.Kind() == reflect.Interface || slices.ContainsFunc(x.hidden, func(index []int) bool {
		field := fieldOf(model, index)
		return field.IsValid() && !field.IsZero()
	})
}

// decode fills the extras from v. UserID takes "UserID", or else "userId" or "user_id".
func (x *extras) decode(v value.Value, model any) error {
	if entries, ok := model.(map[string]any); ok {
		all, _ := v.Any().(map[string]any)
		maps.Copy(entries, all)
	}
	for _, f := range x.fields {
		given, field := find(v, f.name), fieldOf(model, f.index)
		if given.IsNull() || !field.CanSet() {
			continue
		}
		if given.Kind() == value.Number && indirect(field.Type()).Kind() == reflect.String {
			given = value.NewString(given.Text())
		}
		// Under the name of a schema field, the JSON has that field's form, which need not be the struct's.
		if err := json.Unmarshal(given.AppendJSON(nil), field.Addr().Interface()); err != nil && x.typ.byName[f.name] == nil {
			return within(f.name, err)
		}
	}
	return nil
}

func find(object value.Value, name string) value.Value {
	if exact := object.Get(name); exact.Exists() {
		return exact
	}
	name = strings.ReplaceAll(name, "_", "")
	for key, member := range object.Members() {
		if strings.EqualFold(strings.ReplaceAll(key, "_", ""), name) {
			return member
		}
	}
	return value.Value{}
}
