package mock

import (
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/value"
)

// A list that is asked for in pages has pagedLength items in all.
const pagedLength = 45

// pagingArguments choose a part of a list, and leave its items as they are.
var pagingArguments = []string{"first", "limit", "pageSize", "perPage", "after", "offset"}

// window returns the part of a list that the arguments ask for, with size items unless they say how many. A cursor is a number of items.
func window(args value.Value, size int) (from, to int) {
	for _, name := range pagingArguments {
		n, err := strconv.Atoi(args.Get(name).Text())
		if n = min(max(n, 0), pagedLength); err != nil {
			continue
		} else if name == "after" || name == "offset" {
			from = n
		} else {
			size = n
		}
	}
	return from, min(from+size, pagedLength)
}

func isConnection(def *ast.Definition) bool {
	hasRows := def.Fields.ForName("edges") != nil || def.Fields.ForName("nodes") != nil
	return def.Kind == ast.Object && hasRows && (def.Fields.ForName("pageInfo") != nil || strings.HasSuffix(def.Name, "Connection"))
}

// connection returns a page of a Relay connection. One whose arguments are not known has a single page.
func (m maker) connection(def *ast.Definition, at place) value.Value {
	from, to, total := 0, listLength, listLength
	if at.args.Exists() {
		from, to = window(at.args, 10)
		total = pagedLength
	}
	cursor := func(n int) value.Value {
		if from == to {
			return value.NewNull()
		}
		return value.NewString(strconv.Itoa(n))
	}
	own := map[string]value.Value{"totalCount": value.NewInt(int64(total))}
	row := place{name: at.name, seed: at.seed, args: at.args, inList: true}
	if nodes := def.Fields.ForName("nodes"); nodes != nil && nodes.Type.Elem != nil {
		var items []value.Value
		for row.index = from; row.index < to; row.index++ {
			items = append(items, m.value(nodes.Type.Elem, row))
		}
		own["nodes"] = value.NewList(items)
	}
	if edge := m.objectType(def, "edges"); edge != nil && edge.Fields.ForName("node") != nil {
		var items []value.Value
		for row.index = from; row.index < to; row.index++ {
			items = append(items, m.objectWith(edge, row, map[string]value.Value{
				"cursor": cursor(row.index + 1), "node": m.value(edge.Fields.ForName("node").Type, row),
			}))
		}
		own["edges"] = value.NewList(items)
	}
	if info := m.objectType(def, "pageInfo"); info != nil {
		own["pageInfo"] = m.objectWith(info, at, map[string]value.Value{
			"hasPreviousPage": value.NewBool(from > 0), "hasNextPage": value.NewBool(to < total),
			"startCursor": cursor(from + 1), "endCursor": cursor(to),
		})
	}
	return m.objectWith(def, at, own)
}

// objectType returns the type of one of def's fields, or nil unless that is an object type.
func (m maker) objectType(def *ast.Definition, field string) *ast.Definition {
	if f := def.Fields.ForName(field); f != nil && m.schema.Objects[f.Type.Name()] != nil {
		return m.schema.Full.Types[f.Type.Name()]
	}
	return nil
}

func (m maker) objectWith(def *ast.Definition, at place, members map[string]value.Value) value.Value {
	o := m.object(def, at)
	o.own = members
	return value.Of(o)
}
