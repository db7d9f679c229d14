package mock

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/mainstay/mainstay/internal/coerce"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/internal/wait"
	"github.com/mainstay/mainstay/resolvers"
)

// eventInterval is the time between a subscription's events.
const eventInterval = 2 * time.Second

// resolver fills one field, whatever its source.
type resolver struct {
	maker
	field *schema.Field
	// fetch says what a subgraph would be asked for. For any other source it is the field itself.
	fetch schema.FetchKind
}

func newResolver(t *types, field *schema.Field) *resolver {
	r := &resolver{maker: maker{types: t}, field: field}
	if source, ok := field.Source.(*schema.Subgraph); ok {
		r.subgraph, r.fetch = source.Subgraph, source.Kind
	}
	return r
}

func (r *resolver) Traits() resolvers.Traits {
	return resolvers.Traits{ManyParents: r.fetch == schema.FetchEntities, IgnoresParent: r.field.Batch != nil || r.fetch == schema.FetchRoot}
}

// Prepare makes the values at once, since they cost nothing until they are read. It copies what it keeps of the input.
func (r *resolver) Prepare(in resolvers.Input) (resolvers.Request, error) {
	q := &request{resolver: r, args: in.Args.Detach()}
	q.key = append([]string{r.field.Service, r.field.Coordinate}, q.args.String())
	switch {
	case r.field.Batch != nil:
		for _, key := range in.Keys {
			q.items, q.key = append(q.items, r.rows(key.Detach(), q.args)), append(q.key, key.String())
		}
	case r.fetch == schema.FetchField:
		q.seed = seedOfParent(in.Parents[0]).with(r.field.Def.Name)
		q.key = append(q.key, q.seed.String())
	default:
		for i, parent := range in.Parents {
			fetched, err := q.fetched(parent.Detach(), in.Info.Selection(in.ParentIndexes[i]), in.Info.Variables())
			if err != nil {
				return nil, err
			}
			q.items, q.key = append(q.items, fetched), append(q.key, parent.String())
		}
	}
	return q, nil
}

// rows returns a batch's value for one key. Where `match` names a member, that holds the key.
func (r *resolver) rows(key, args value.Value) value.Value {
	at := place{name: r.field.Def.Name, seed: seed(0).with(r.field.Coordinate).with(key.Text()), args: args}
	if input, path, ok := r.field.Batch.Match.Path(); ok && input == expr.Dot && len(path) == 1 {
		at.given = value.NewObject(value.Pair{Name: path[0], Value: key})
	}
	return r.value(r.field.Def.Type, at)
}

type request struct {
	*resolver
	key  []string
	args value.Value
	// A request has either the seed of its one value, or its items.
	seed  seed
	items []value.Value
}

var _ interface {
	resolvers.Subscriber
	resolvers.Replayer
} = (*request)(nil)

// fetched returns an entity, or Query, with the fields that a subgraph would be asked for.
func (q *request) fetched(representation value.Value, fetch *resolvers.Selection, variables value.Value) (value.Value, error) {
	def := q.schema.Full.Query
	if q.fetch == schema.FetchEntities {
		def = q.schema.Full.Types[representation.Get("__typename").Text()]
	}
	o := q.object(def, place{given: representation})
	o.arguments = map[string]value.Value{}
	for _, fields := range fetch.Subfields.Objects() {
		for _, f := range fields {
			if len(f.Def.Def.Arguments) == 0 {
				continue
			}
			args, err := coerce.Arguments(q.schema.Full, f.Def.Def.Arguments, f.Nodes[0].Arguments, variables)
			if err != nil {
				return value.Value{}, resolvers.Errorf(resolvers.BadUserInput, "Invalid argument %v.", err)
			}
			o.arguments[f.ReplyKey], q.key = args.Detach(), append(q.key, f.ReplyKey, args.String())
		}
	}
	return value.Of(o), nil
}

func (q *request) Key() string {
	if q.field.IsWrite() {
		return ""
	}
	return strings.Join(q.key, "\n")
}

func (*request) Credentials() string { return "" }

func (q *request) Send(context.Context) (*resolvers.Reply, error) {
	if q.items != nil {
		return &resolvers.Reply{Items: q.items}, nil
	}
	return &resolvers.Reply{Body: q.event(0)}, nil
}

func (*request) Read(reply *resolvers.Reply) value.Value { return reply.Body }

// Replay makes the value again, since what was stored of it has a limited depth.
func (q *request) Replay(value.Value) value.Value { return q.event(0) }

func (q *request) Subscribe(ctx context.Context) (resolvers.Events, error) {
	return func(yield func(value.Value) bool) {
		for n := 0; yield(q.event(n)) && wait.For(ctx, eventInterval); {
			n++
		}
	}, nil
}

// event returns the field's value, which for a subscription changes with each event.
func (q *request) event(n int) value.Value {
	t, m := q.field.Def.Type, q.maker
	if q.field.Async != nil {
		result := q.schema.Full.Types[t.Name()].Fields.ForName("result")
		if result == nil {
			return value.NewNull()
		}
		t = result.Type
	}
	if n > 0 {
		m.version = strconv.Itoa(n)
	}
	return m.field(t, place{name: q.field.Def.Name, seed: q.seed, args: q.args})
}
