package config

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/mainstay/mainstay/internal/problem"
)

// maxNodes bounds the values in one file, with its aliases expanded.
const maxNodes = 200_000

// decode fills into from node, following the yaml tags of the settings' structs. It
// replaces the library's decoder, which stops at the first mistake and forgets
// where each value was. A null leaves the default.
func (l *loader) decode(path string, node *yaml.Node, into reflect.Value) {
	if node = l.resolve(path, node); node == nil || isNull(node) {
		if at := l.cfg.places[path]; at != nil {
			at.null = true
		}
		return
	}
	switch into.Kind() {
	case reflect.Pointer:
		if into.IsNil() {
			into.Set(newSection(into.Type().Elem()))
		}
		l.decode(path, node, into.Elem())
	case reflect.Struct:
		if into.Type() == reflect.TypeFor[Secret]() {
			l.decodeScalar(path, node, into)
		} else {
			l.decodeStruct(path, node, into)
		}
	case reflect.Map:
		l.decodeMap(path, node, into)
	case reflect.Slice:
		l.decodeList(path, node, into)
	default:
		l.decodeScalar(path, node, into)
	}
}

// newSection returns a pointer to an optional section with its defaults.
func newSection(t reflect.Type) reflect.Value {
	switch t {
	case reflect.TypeFor[Service]():
		return reflect.ValueOf(DefaultService(""))
	case reflect.TypeFor[Discovery]():
		return reflect.ValueOf(&Discovery{Refresh: defaultRefresh})
	case reflect.TypeFor[AuthLookup]():
		return reflect.ValueOf(defaultAuthLookup())
	case reflect.TypeFor[Tracing]():
		return reflect.ValueOf(&Tracing{Sample: 1})
	}
	return reflect.New(t)
}

func (l *loader) decodeStruct(path string, node *yaml.Node, into reflect.Value) {
	fields := map[string]reflect.Value{}
	for field, v := range into.Fields() {
		if key := field.Tag.Get("yaml"); key != "" && key != "-" {
			fields[key] = v
		}
	}
	for _, entry := range l.entries(path, node) {
		at := join(path, entry.key.Value)
		l.mark(at, entry.key)
		if field, known := fields[entry.key.Value]; known {
			l.decode(at, entry.value, field)
		} else {
			l.fail(at, unknownKeyHint(entry.key.Value, fields), "is not a setting")
		}
	}
}

// unknownKeyHint also covers a key that is written with dots, as messages and the manual name it.
func unknownKeyHint(key string, fields map[string]reflect.Value) string {
	outer, _, _ := strings.Cut(key, ".")
	if _, known := fields[outer]; known {
		return "Nest the keys: " + strings.ReplaceAll(key, ".", ": {") + ": …" + strings.Repeat("}", strings.Count(key, "."))
	}
	return problem.Choose(key, maps.Keys(fields))
}

func (l *loader) decodeMap(path string, node *yaml.Node, into reflect.Value) {
	into.Set(reflect.MakeMap(into.Type()))
	for _, entry := range l.entries(path, node) {
		at := join(path, entry.key.Value)
		l.mark(at, entry.key)
		v := reflect.New(into.Type().Elem()).Elem()
		if v.Kind() == reflect.Pointer {
			v.Set(newSection(v.Type().Elem()))
		}
		l.decode(at, entry.value, v)
		into.SetMapIndex(reflect.ValueOf(entry.key.Value), v)
	}
}

// decodeList also takes a single value for a list of one.
func (l *loader) decodeList(path string, node *yaml.Node, into reflect.Value) {
	if node.Kind != yaml.SequenceNode {
		into.Set(reflect.MakeSlice(into.Type(), 1, 1))
		l.decode(path, node, into.Index(0))
		return
	}
	into.Set(reflect.MakeSlice(into.Type(), len(node.Content), len(node.Content)))
	for i, v := range node.Content {
		l.mark(item(path, i), v)
		l.decode(item(path, i), v, into.Index(i))
	}
}

type entry struct{ key, value *yaml.Node }

// entries returns a mapping's own entries, and those that it merges in with "<<".
func (l *loader) entries(path string, node *yaml.Node) []entry {
	if node.Kind != yaml.MappingNode {
		l.fail(path, "Write `key: value` pairs, with a space after each colon.", "must be a mapping")
		return nil
	}
	var own, merged []entry
	seen := map[string]bool{}
	for i := 0; i < len(node.Content) && l.countNode(); i += 2 {
		switch key, value := cmp.Or(node.Content[i].Alias, node.Content[i]), node.Content[i+1]; {
		case key.ShortTag() == "!!merge":
			merged = append(merged, l.merged(path, value)...)
		case seen[key.Value]:
			l.mark(join(path, key.Value), key)
			l.fail(join(path, key.Value), "Keep one of them.", "is set twice")
		default:
			seen[key.Value] = true
			own = append(own, entry{key, value})
		}
	}
	for _, e := range merged {
		if !seen[e.key.Value] {
			seen[e.key.Value] = true
			own = append(own, e)
		}
	}
	return own
}

func (l *loader) merged(path string, node *yaml.Node) []entry {
	sources := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		sources = node.Content
	}
	var all []entry
	for _, source := range sources {
		if source = l.resolve(path, source); source != nil {
			all = slices.Concat(all, l.entries(path, source))
		}
	}
	return all
}

// resolve follows an alias. It returns nil after reporting a mistake.
func (l *loader) resolve(path string, node *yaml.Node) *yaml.Node {
	switch node = cmp.Or(node.Alias, node); {
	case !l.countNode():
		return nil
	case node.Style&yaml.TaggedStyle != 0 && node.ShortTag() != "!!str":
		l.fail(path, "Put a value that starts with ! in quotes.", "has a YAML tag")
		return nil
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// countNode reports whether one more node may be read.
func (l *loader) countNode() bool {
	if l.budget--; l.budget == 0 {
		l.fail("", "Look for an anchor that refers to itself.", "has more than %d values once its aliases are expanded", maxNodes)
	}
	return l.budget > 0
}
