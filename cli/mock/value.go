package mock

import (
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/supergraph"
	"github.com/mainstay/mainstay/internal/value"
)

// seed decides a value, so that it is the same in every process.
type seed uint64

func (s seed) with(text string) seed {
	hash := fnv.New64a()
	hash.Write([]byte(s.String() + " " + text))
	sum := hash.Sum64()
	return seed(sum ^ sum>>29) // FNV's low bits alone follow the text too closely
}

func (s seed) String() string { return strconv.FormatUint(uint64(s), 36) }

// below returns a number from 0 to n-1.
func (s seed) below(n int) int { return int(uint64(s) % uint64(n)) }

// place is all that a value is made from, apart from its type.
type place struct {
	// name is the field's, and owner that of the type that has it.
	name, owner string
	seed        seed
	// args are the field's arguments. An object repeats those that share a name with its fields.
	args value.Value
	// given holds members that an object must have, such as its key.
	given value.Value
	// index counts the items of a list, which share a seed. inList is set for them.
	index  int
	inList bool
}

// maker makes the values of one reply.
type maker struct {
	*types
	// subgraph is the one that is mocked, or nil.
	subgraph *supergraph.Subgraph
	// version tells a subscription's events apart.
	version string
}

// Lists have listLength items, unless an argument asks for a number of them.
const listLength = 3

// field returns the value of a field, which differs with its arguments.
func (m maker) field(t *ast.Type, at place) value.Value {
	name := strings.ToLower(at.name)
	switch {
	case t.Elem != nil && strings.HasSuffix(name, "errors"):
		return value.NewList(nil)
	case !t.NonNull && (name == "error" || name == "errormessage"):
		return value.NewNull()
	}
	for name, arg := range at.args.Members() {
		if !arg.IsNull() && !slices.Contains(pagingArguments, name) {
			at.seed = at.seed.with(name + arg.String())
		}
	}
	return m.value(t, at)
}

func (m maker) value(t *ast.Type, at place) value.Value {
	if t.Elem != nil {
		return m.list(t.Elem, at)
	}
	def := m.schema.Full.Types[t.NamedType]
	switch {
	case def.IsLeafType():
		return m.leaf(def, at)
	case isConnection(def):
		return m.connection(def, at)
	}
	if o := m.object(def, at); o != nil {
		return value.Of(o)
	}
	return value.NewNull()
}

func (m maker) list(of *ast.Type, at place) value.Value {
	if at.inList { // a list of lists
		at.seed = at.seed.with(strconv.Itoa(at.index))
	}
	from, to := window(at.args, listLength)
	ids := at.args.Get("ids")
	if ids.Kind() == value.List {
		from, to = 0, ids.Len()
	}
	items := make([]value.Value, 0, to-from)
	for at.index, at.inList = from, true; at.index < to; at.index++ {
		if ids.Kind() == value.List {
			at.given = value.NewObject(value.Pair{Name: "id", Value: ids.Index(at.index)})
		}
		items = append(items, m.value(of, at))
	}
	return value.NewList(items)
}

// concrete returns the object type of a value, or nil if an abstract type has none. The items of a list take each in turn.
func (m maker) concrete(def *ast.Definition, id string, inList bool) *ast.Definition {
	if !def.IsAbstractType() {
		return def
	}
	possible := slices.DeleteFunc(slices.Clone(m.schema.Full.PossibleTypes[def.Name]), func(p *ast.Definition) bool {
		object := m.schema.Objects[p.Name]
		return object == nil || object.Inaccessible || m.subgraph != nil && m.subgraph.Types[def.Name] != nil && m.subgraph.Types[def.Name].As(p.Name) == nil
	})
	slices.SortFunc(possible, func(a, b *ast.Definition) int { return strings.Compare(a.Name, b.Name) })
	if i := slices.IndexFunc(possible, func(p *ast.Definition) bool { return strings.HasPrefix(id, p.Name+":") }); i >= 0 {
		return possible[i]
	}
	if good := slices.DeleteFunc(slices.Clone(possible), isFailure); len(good) > 0 && !inList {
		possible = good
	}
	if len(possible) == 0 {
		return nil
	}
	n, err := strconv.ParseUint(id, 10, 64)
	if err != nil {
		return possible[seed(0).with(id).below(len(possible))]
	}
	return possible[seed(n).below(len(possible))]
}

func isFailure(def *ast.Definition) bool {
	return slices.ContainsFunc([]string{"Error", "Failure", "Problem", "NotFound"}, func(word string) bool { return strings.Contains(def.Name, word) })
}
