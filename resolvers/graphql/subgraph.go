package graphql

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/mainstay/mainstay/internal/buffer"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/supergraph"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

// NewSubgraph returns the resolver of a field whose source is a [*schema.Subgraph]. The
// planner has chosen what to ask for, and the executor gives entities' representations as parents.
func NewSubgraph(s *schema.Schema, field *schema.Field, service *upstream.Service) resolvers.Resolver {
	source, _ := field.Source.(*schema.Subgraph)
	return &subgraph{Resolver: &Resolver{schema: s, field: field, service: service.Client()}, kind: source.Kind, of: source.Subgraph}
}

type subgraph struct {
	*Resolver
	kind schema.FetchKind
	of   *supergraph.Subgraph
}

func (r *subgraph) Traits() resolvers.Traits {
	entities := r.kind == schema.FetchEntities
	return resolvers.Traits{ManyParents: entities, IgnoresParent: !entities, Identifier: r.service.Identifier}
}

func (r *subgraph) Prepare(in resolvers.Input) (resolvers.Request, error) {
	q := r.newRequest(&in)
	var err error
	switch r.kind {
	case schema.FetchField:
		err = r.askForField(q, &in)
	case schema.FetchRoot:
		err = r.askForRootFields(q, &in)
	case schema.FetchEntities:
		err = r.askForEntities(q, &in)
	}
	if err != nil || q.roots == nil {
		return nil, err
	}
	return q, nil
}

// askForField asks for a field of Mutation or Subscription, with the client's arguments.
func (r *subgraph) askForField(q *request, in *resolvers.Input) error {
	s, err := r.selection(in, 0, r.build)
	if err != nil {
		return err
	}
	w := argumentWriter{resolver: r.Resolver, args: in.Args}
	arguments := string(w.own(nil))
	q.selection, q.roots = s, []root{{field: r.field.Def.Name, arguments: arguments, bindings: w.uses, selection: s}}
	q.nested, err = r.bind(s, in)
	return err
}

// askForRootFields makes a root of each field, so that one whose null takes the whole reply costs the others nothing.
func (r *subgraph) askForRootFields(q *request, in *resolvers.Input) error {
	fetch, err := r.selection(in, 0, r.build)
	if err != nil {
		return err
	}
	for _, field := range fetch.fields {
		if err := q.addRoot(root{field: field.name, member: field.key, arguments: field.arguments, selection: field.selection}, in); err != nil {
			return err
		}
	}
	q.items = func(roots []value.Value) []value.Value {
		members := make([]value.Pair, len(roots))
		for i, v := range roots {
			if members[i] = (value.Pair{Name: q.roots[i].member, Value: v}); !v.Exists() {
				members[i].Value = value.NewNull()
			}
		}
		return []value.Value{value.NewObject(members...)}
	}
	return nil
}

// entityList is the distinct representations that have one selection.
type entityList struct {
	selection       *selection
	representations []value.Value
	index           map[string]int
}

// askForEntities makes a root of each distinct selection, and sends equal representations once.
func (r *subgraph) askForEntities(q *request, in *resolvers.Input) error {
	var lists []*entityList
	var planned *resolvers.Selection
	text := buffer.Get()
	defer text.Release()
	at := noRoot
	for i, representation := range in.Parents {
		if next := in.Info.Selection(in.ParentIndexes[i]); next != planned {
			s, err := r.selection(in, i, r.build)
			if err != nil {
				return err
			}
			planned, at = next, slices.IndexFunc(lists, func(l *entityList) bool { return l.selection.text == s.text })
			if at < 0 && !s.root.isEmpty() { // it is when the caller may see none of the fields
				at, lists = len(lists), append(lists, &entityList{selection: s, index: map[string]int{}})
			}
		}
		if q.parents[i].root = at; at != noRoot {
			*text = representation.AppendJSON((*text)[:0])
			q.parents[i].item = lists[at].add(representation, *text)
		}
	}
	for i, l := range lists {
		sent := binding{name: "representations", typeName: "[_Any!]!", value: value.NewList(l.representations)}
		if i > 0 {
			sent.name += strconv.Itoa(i)
		}
		if err := q.addRoot(root{field: "_entities", arguments: "representations:$" + sent.name + " ", bindings: []binding{sent}, selection: l.selection}, in); err != nil {
			return err
		}
	}
	q.items = func(roots []value.Value) []value.Value { return entitiesFor(q.parents, lists, roots) }
	return nil
}

func (l *entityList) add(representation value.Value, text []byte) int {
	item, known := l.index[string(text)]
	if !known {
		item = len(l.representations)
		l.index[string(text)], l.representations = item, append(l.representations, representation)
	}
	return item
}

// entitiesFor gives each parent its entity. They are matched by position, so a list of another length gives none.
func entitiesFor(parents []parent, lists []*entityList, roots []value.Value) []value.Value {
	for i, v := range roots {
		if want := len(lists[i].representations); v.Kind() != value.Failed && (v.Kind() != value.List || v.Len() != want) {
			roots[i] = value.Fail(resolvers.BadData(fmt.Errorf("the subgraph was asked for %d entities, and gave %s of %d", want, v.Kind(), v.Len())))
		}
	}
	items := make([]value.Value, len(parents))
	for i, p := range parents {
		if p.root == noRoot {
			continue
		}
		if items[i] = roots[p.root]; items[i].Kind() == value.List {
			items[i] = items[i].Index(p.item)
		}
	}
	return items
}

// addRoot adds a root whose selection has variables of its own.
func (q *request) addRoot(r root, in *resolvers.Input) error {
	nested, err := q.resolver.bind(r.selection, in)
	r.bindings = append(r.bindings, nested...)
	q.roots = append(q.roots, r)
	return err
}
