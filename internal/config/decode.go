package config

import (
	"maps"
	"reflect"
	"slices"

	"github.com/goccy/go-yaml/ast"

	"github.com/mainstay/mainstay/internal/problem"
)

// maxNodes bounds the values in one file, with its aliases expanded.
const maxNodes = 200_000

// decode fills into from node, following the yaml tags of the settings' structs. It
// stands in for the library's decoder, which stops at the first mistake and forgets
// where each value was. A null leaves the default.
func (l *loader) decode(path string, node ast.Node, into reflect.Value) {
	if node = l.resolve(path, node); node == nil || node.Type() == ast.NullType {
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
		l.decodeStruct(path, node, into)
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
	case reflect.TypeFor[Tracing]():
		return reflect.ValueOf(&Tracing{Sample: 1})
	}
	return reflect.New(t)
}

func (l *loader) decodeStruct(path string, node ast.Node, into reflect.Value) {
	fields := map[string]reflect.Value{}
	for field, v := range into.Fields() {
		if key := field.Tag.Get("yaml"); key != "" && key != "-" {
			fields[key] = v
		}
	}
	for _, entry := range l.entries(path, node) {
		at := join(path, entry.key)
		l.mark(at, entry.Key)
		if field, known := fields[entry.key]; known {
			l.decode(at, entry.Value, field)
		} else {
			l.fail(at, problem.Choose(entry.key, maps.Keys(fields)), "is not a setting")
		}
	}
}

func (l *loader) decodeMap(path string, node ast.Node, into reflect.Value) {
	into.Set(reflect.MakeMap(into.Type()))
	for _, entry := range l.entries(path, node) {
		at := join(path, entry.key)
		l.mark(at, entry.Key)
		v := reflect.New(into.Type().Elem()).Elem()
		if v.Kind() == reflect.Pointer {
			v.Set(newSection(v.Type().Elem()))
		}
		l.decode(at, entry.Value, v)
		into.SetMapIndex(reflect.ValueOf(entry.key), v)
	}
}

// decodeList also takes a single value for a list of one.
func (l *loader) decodeList(path string, node ast.Node, into reflect.Value) {
	sequence, isList := node.(*ast.SequenceNode)
	if !isList {
		into.Set(reflect.MakeSlice(into.Type(), 1, 1))
		l.decode(path, node, into.Index(0))
		return
	}
	into.Set(reflect.MakeSlice(into.Type(), len(sequence.Values), len(sequence.Values)))
	for i, v := range sequence.Values {
		l.mark(item(path, i), v)
		l.decode(item(path, i), v, into.Index(i))
	}
}

type entry struct {
	key string
	*ast.MappingValueNode
}

// entries returns a mapping's own entries, and those that it merges in with "<<".
func (l *loader) entries(path string, node ast.Node) []entry {
	mapping, ok := node.(ast.MapNode)
	if !ok {
		l.fail(path, "Write `key: value` pairs, with a space after each colon.", "must be a mapping")
		return nil
	}
	var own, merged []entry
	seen := map[string]bool{}
	for pairs := mapping.MapRange(); pairs.Next() && l.spend(); {
		pair := pairs.KeyValue()
		key, _ := scalarText(pair.Key)
		switch {
		case pair.Key.IsMergeKey():
			merged = append(merged, l.merged(path, pair.Value)...)
		case seen[key]:
			l.mark(join(path, key), pair.Key)
			l.fail(join(path, key), "Keep one of them.", "is set twice")
		default:
			seen[key] = true
			own = append(own, entry{key, pair})
		}
	}
	for _, e := range merged {
		if !seen[e.key] {
			seen[e.key] = true
			own = append(own, e)
		}
	}
	return own
}

func (l *loader) merged(path string, node ast.Node) []entry {
	sources := []ast.Node{node}
	if sequence, ok := node.(*ast.SequenceNode); ok {
		sources = sequence.Values
	}
	var all []entry
	for _, source := range sources {
		if source = l.resolve(path, source); source != nil {
			all = slices.Concat(all, l.entries(path, source))
		}
	}
	return all
}

func (l *loader) addAnchor(anchor *ast.AnchorNode) {
	name, _ := scalarText(anchor.Name)
	if l.anchors[name] != nil {
		at := anchor.GetToken().Position
		l.problems = append(l.problems, problem.Problem{
			File: l.cfg.File, Line: at.Line, Column: at.Column,
			Message: "this anchor's name is already taken", Hint: "Give each anchor a name of its own.",
		})
	}
	l.anchors[name] = anchor.Value
}

// resolve looks through anchors, aliases and !!str. It returns nil after reporting a mistake.
func (l *loader) resolve(path string, node ast.Node) ast.Node {
	for l.spend() {
		switch n := node.(type) {
		case *ast.AnchorNode:
			node = n.Value
		case *ast.TagNode:
			if n.Start.Value != "!!str" {
				l.fail(path, "Put a value that starts with ! in quotes.", "has a YAML tag")
				return nil
			}
			node = n.Value
		case *ast.AliasNode:
			name, _ := scalarText(n.Value)
			if node = l.anchors[name]; node == nil {
				l.fail(path, "Put a value that starts with * in quotes.", "refers to an anchor that does not exist")
				return nil
			}
		default:
			return node
		}
	}
	return nil
}

func (l *loader) spend() bool {
	if l.budget--; l.budget == 0 {
		l.fail("", "Look for an anchor that refers to itself.", "has more than %d values once its aliases are expanded", maxNodes)
	}
	return l.budget > 0
}
