package graph

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// batch is the parents of a step whose requests match apart from $keys.
type batch struct {
	first   int // a parent that stands for them all
	keys    []value.Value
	index   map[string]int // by text, so that 1 and "1" are one key
	waiters []waiter       // item is the key's index
	// origins is nil unless the field's cache tags read the parent or the arguments.
	origins []resolvers.KeyOrigin
}

// dispatchBatches makes a step's calls for a field with @batch.
func (s *step) dispatchBatches() {
	spec := s.field.Def.Batch
	var batches []*batch
	byRequest := map[string]*batch{}
	var text []byte
	env := s.tree.caller.Env(value.Value{}, value.Value{}, spec.Key.Uses())
	env.Meter = s.meter()
	for i, n := range s.nodes {
		key := s.batchKey(i, &env)
		if err := s.tree.allocate((1+key.Len())*bytesPerNode, s.field.Core); err != nil { // each key has a waiter
			key = value.Fail(err)
		}
		if key.Kind() == value.Null || key.Kind() == value.Failed {
			s.tree.resolve(n, key)
			continue
		}
		shared, ok := s.requestApartFromKeys(i)
		if !ok {
			continue
		}
		b := byRequest[shared]
		if b == nil {
			b = &batch{first: i, index: map[string]int{}}
			if batches == nil { // there is seldom another
				b.waiters = s.memory.waiters.take(len(s.nodes) - i)[:0]
			}
			byRequest[shared], batches = b, append(batches, b)
			if rule := s.field.Def.Cache; rule != nil && rule.Tags.Uses()&(expr.Dot|expr.Parent|expr.Args) != 0 {
				b.origins = []resolvers.KeyOrigin{}
			}
		}
		var origin resolvers.KeyOrigin
		if b.origins != nil {
			origin = resolvers.KeyOrigin{Parent: s.parents[i], Args: s.argsOf(i)}
		}
		if key.Kind() != value.List {
			text = b.add(waiter{node: n}, key, origin, text)
			continue
		}
		list := &keyList{}
		for _, one := range key.Items() {
			if !one.IsNull() {
				text = b.add(waiter{node: n, keyList: list, keyIndex: list.missing}, one, origin, text)
				list.missing++
			}
		}
		if list.rows = make([]value.Value, list.missing); list.missing == 0 {
			s.tree.resolve(n, value.NewList(nil))
		}
	}
	for _, b := range batches {
		s.askInChunks(b, spec.Max)
	}
}

// batchKey returns a parent's key, or its list of keys. env holds what all parents have in common.
func (s *step) batchKey(i int, env *expr.Env) (key value.Value) {
	defer failOnPanic(&key)
	env.Parent, env.Args = s.parents[i], s.argsOf(i)
	key, err := s.field.Def.Batch.Key.Eval(s.parents[i], *env)
	if err == nil && key.Kind() == value.List && s.field.Type.Elem == nil {
		err = errors.New("the field is not a list, but its key is")
	}
	if err != nil {
		return value.Fail(resolvers.BadData(fmt.Errorf("@batch key: %w", err)))
	}
	return key
}

// requestApartFromKeys returns what parents must have in common to share a
// batch. It resolves a parent for which there is nothing to ask.
func (s *step) requestApartFromKeys(i int) (shared string, ok bool) {
	if s.field.Traits.IgnoresParent {
		return "", true
	}
	request, err := s.prepare(s.input(i, i+1).WithoutKeys())
	if request == nil {
		s.tree.resolve(s.nodes[i], resolvers.ValueWithoutCall(s.field.Def, err))
		return "", false
	}
	shared = request.Key()
	if err := s.tree.allocate(len(shared), s.field.Core); err != nil {
		s.tree.resolve(s.nodes[i], value.Fail(err))
		return "", false
	}
	if shared == "" {
		shared = fmt.Sprint(i)
	}
	return shared, true
}

func (b *batch) add(w waiter, key value.Value, origin resolvers.KeyOrigin, text []byte) []byte {
	text = key.AppendText(text[:0])
	var known bool
	if w.item, known = b.index[string(text)]; !known {
		w.item = len(b.keys)
		b.index[string(text)], b.keys = w.item, append(b.keys, key)
		if b.origins != nil {
			b.origins = append(b.origins, origin)
		}
	}
	b.waiters = append(b.waiters, w)
	return text
}

func (s *step) askInChunks(b *batch, size int) {
	in := s.input(b.first, b.first+1)
	chunks := [][]waiter{b.waiters}
	if len(b.keys) > size {
		chunks = make([][]waiter, (len(b.keys)+size-1)/size)
		for _, w := range b.waiters {
			chunk := w.item / size
			w.item %= size
			chunks[chunk] = append(chunks[chunk], w)
		}
	}
	chunk := 0
	for in.Keys = range slices.Chunk(b.keys, size) {
		if b.origins != nil {
			in.KeyOrigins = b.origins[chunk*size:][:len(in.Keys)]
		}
		s.ask(in, chunks[chunk]...)
		chunk++
	}
}

// keyList collects the rows of a parent that has a list of keys, in the keys' order.
type keyList struct {
	rows    []value.Value // a list for each key
	missing int
}

// answer gives a waiter its item.
func (s *scheduler) answer(w waiter, v value.Value) {
	if list := w.keyList; list != nil && v.Kind() != value.Failed {
		list.rows[w.keyIndex] = v
		if list.missing--; list.missing > 0 {
			return
		}
		var all []value.Value
		for _, rows := range list.rows {
			for _, row := range rows.Items() {
				all = append(all, row)
			}
		}
		v = value.NewList(all)
	}
	s.tree.resolve(w.node, v)
}
