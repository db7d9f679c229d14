package graphql

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/internal/buffer"
	"github.com/mainstay/mainstay/internal/coerce"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/transport"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

const (
	// One document asks for at most so many parents, and for more than one only within about so many bytes.
	maxRoots    = 250
	maxDocument = 256 << 10
	// maxRounds bounds how often a parent is asked for after another's failure took the whole reply with it.
	maxRounds = 5
	// chargeEvery is how many bytes of arguments are made between charges to the request's budget.
	chargeEvery = 16 << 10
)

// request asks for the service's root field once for each distinct set of arguments.
type request struct {
	resolver *Resolver
	// selection is that of every root, or nil if they differ.
	selection *selection
	caller    *resolvers.Caller
	meter     *budget.Meter
	writeKey  string
	// nested holds the selection's variables.
	nested []binding
	roots  []root
	// parents says, for each parent, where its value comes from.
	parents []parent
	// items, unless it is nil, makes the parents' values from those of the roots.
	items func(roots []value.Value) []value.Value
}

// root is one use of a root field of the service.
type root struct {
	field, arguments string
	selection        *selection
	bindings         []binding
	// member is set when all the roots together make one object. It is this one's key there.
	member string
}

// parent takes the value of a root, or else has its own because there was nothing to ask.
type parent struct {
	root int
	// item is its place in the root's list of entities.
	item  int
	value value.Value
}

const noRoot = -1

// Prepare implements [resolvers.Resolver].
func (r *Resolver) Prepare(in resolvers.Input) (resolvers.Request, error) {
	s, err := r.selection(&in, 0, r.build)
	if err != nil {
		return nil, err
	}
	q := r.newRequest(&in)
	q.selection = s
	if q.nested, err = r.bind(s, &in); err != nil {
		return nil, err
	}
	writer, known := argumentWriter{resolver: r, args: in.Args}, map[string]int{}
	var text []byte
	for i := range in.Parents {
		var ask bool
		if text, ask, err = r.arguments(text[:0], &writer, &in, i); !ask && len(in.Parents) == 1 {
			return nil, err
		} else if !ask {
			q.parents[i] = parent{root: noRoot, value: resolvers.ValueWithoutCall(r.field, err)}
			continue
		}
		at, seen := known[string(text)]
		if !seen {
			at, q.roots = len(q.roots), append(q.roots, root{field: r.source.Field, selection: s, arguments: string(text), bindings: slices.Clone(writer.uses)})
			known[q.roots[at].arguments], writer.made = at, writer.made+len(text)
		}
		if writer.made > chargeEvery { // a client's large value may be copied for each parent
			if err := in.Meter.Memory(writer.made); err != nil {
				return nil, resolvers.Coded(err)
			}
			writer.made = 0
		}
		q.parents[i].root = at
	}
	return q, nil
}

func (r *Resolver) newRequest(in *resolvers.Input) *request {
	return &request{resolver: r, caller: in.Caller, meter: in.Meter, writeKey: in.WriteKey, parents: make([]parent, len(in.Parents))}
}

// bind gives a selection's variables their values.
func (r *Resolver) bind(s *selection, in *resolvers.Input) (bindings []binding, _ error) {
	for _, v := range s.variables {
		args, err := coerce.Arguments(r.schema.AST, v.def, v.given, in.Info.Variables())
		if err != nil {
			return nil, resolvers.Errorf(resolvers.BadUserInput, "Invalid argument %v.", err)
		}
		bindings = append(bindings, binding{name: v.name, typeName: v.def[0].Type.String(), value: args.Get(v.def[0].Name)})
	}
	return bindings, nil
}

// arguments writes the root field's arguments for one parent, unless there is nothing to ask.
func (r *Resolver) arguments(dst []byte, w *argumentWriter, in *resolvers.Input, i int) (_ []byte, ask bool, _ error) {
	w.uses = w.uses[:0]
	e := r.source.Args
	if e == nil {
		return w.own(dst), true, nil
	}
	env := in.Env(in.Parents[i], e.Uses())
	object, send, err := upstream.EvalObject(e, in.Parents[i], &env)
	if !send {
		return dst, false, err
	}
	if dst, err = w.computed(dst, object); err != nil {
		return dst, false, upstream.BadInput(fmt.Errorf("args: %w", err), e)
	}
	return dst, true, nil
}

// CheckHealth implements [resolvers.HealthChecker].
func (r *Resolver) CheckHealth(ctx context.Context) *resolvers.Error {
	return r.service.CheckHealth(ctx)
}

func (q *request) Key() string {
	if q.resolver.field.IsWrite() {
		return ""
	}
	scratch := buffer.Get()
	defer scratch.Release()
	key := append(append(*scratch, q.resolver.service.ID...), q.resolver.field.Coordinate...)
	key = appendBindings(key, q.bindings(q.roots))
	for i, root := range q.roots {
		if i == 0 || root.selection != q.roots[i-1].selection {
			key = append(append(key, root.selection.text...), root.field...)
		}
		key = append(append(key, root.arguments...), '\n')
	}
	for _, p := range q.parents {
		if p.value.Err() != nil {
			return ""
		}
		key = strconv.AppendInt(append(key, byte(p.value.Kind())), int64(p.root), 10)
		key = strconv.AppendInt(append(key, '.'), int64(p.item), 10)
	}
	*scratch = key
	return string(key)
}

func (q *request) Credentials() string {
	return q.resolver.service.Credentials(q.caller)
}

func (q *request) Read(reply *resolvers.Reply) value.Value { return reply.Items[0] }

// Replay implements [resolvers.Replayer].
func (q *request) Replay(stored value.Value) value.Value {
	return (&reading{selection: q.selection, stamp: q.stamp(), replayed: true}).wrap(stored, nil)
}

// stamp is the same for two requests whose aliases mean the same fields with the same arguments.
func (q *request) stamp() string {
	if q.selection == nil || !q.selection.stored {
		return ""
	}
	return fmt.Sprintf("%x", upstream.Fingerprint(q.selection.text, string(appendBindings(nil, q.nested))))
}

func (q *request) Send(ctx context.Context) (*resolvers.Reply, error) {
	return upstream.RenewingToken(ctx, q.resolver.service.Service, q.send)
}

func (q *request) send(ctx context.Context) (*resolvers.Reply, error) {
	results := make([]result, len(q.roots))
	untyped := q.learnTypes(ctx)
	pending := make([]int, 0, len(q.roots))
	for i, root := range q.roots {
		if untyped != nil && q.lacksType(root) {
			results[i].faults = &fault{err: untyped}
		} else {
			pending = append(pending, i)
		}
	}
	size := min(maxRoots, 1+maxDocument/(1+len(q.roots[0].selection.text)))
	for round := 0; len(pending) > 0 && round < maxRounds; round++ {
		for roots := range slices.Chunk(pending, size) {
			if err := q.ask(ctx, roots, results); err != nil {
				return nil, err
			}
		}
		pending = slices.DeleteFunc(pending, func(i int) bool { return !results[i].askAgain })
	}
	return q.reply(results)
}

// message returns the HTTP request that asks for some of the roots, each under the alias r and its number.
func (q *request) message(roots []int) *upstream.Request {
	asked := q.roots
	if len(roots) < len(asked) {
		asked = make([]root, len(roots))
		for at, i := range roots {
			asked[at] = q.roots[i]
		}
	}
	bindings := q.bindings(asked)
	write := q.resolver.field.IsWrite()
	scratch := buffer.Get()
	defer scratch.Release()
	document := *scratch
	document = append(document, cmp.Or(q.resolver.field.Root, ast.Query)...)
	if len(bindings) > 0 {
		document = append(document, '(')
		for _, b := range bindings {
			document = append(append(append(append(append(document, '$'), b.name...), ':'), q.typeOf(b)...), ' ')
		}
		document[len(document)-1] = ')'
	}
	document = append(document, '{')
	for _, i := range roots {
		document = append(append(append(document, rootKey(i)...), ':'), q.roots[i].field...)
		if arguments := q.roots[i].arguments; arguments != "" {
			document = append(append(append(document, '('), arguments[:len(arguments)-1]...), ')')
		}
		document = append(append(document, q.roots[i].selection.text...), ' ')
	}
	document[len(document)-1] = '}'

	text := value.AppendString(append(document, `{"query":`...), document)
	*scratch = append(appendBindings(append(text, `,"variables":`...), bindings), '}')
	body := string((*scratch)[len(document):])
	message := &upstream.Request{Method: http.MethodPost, ContentType: "application/json", Body: body, Caller: q.caller, Meter: q.meter, Write: write}
	message.Keep.Header = q.resolver.field.SharesCalls()
	if q.writeKey != "" {
		message.Headers = transport.Headers{{Name: "Idempotency-Key", Value: q.writeKey}}
	}
	return message
}

// bindings returns each variable of the selection and of some roots, once.
func (q *request) bindings(roots []root) []binding {
	if len(roots) == 1 && q.nested == nil && len(roots[0].bindings) <= 1 {
		return roots[0].bindings
	}
	all, seen := slices.Clip(q.nested), map[string]bool{}
	for _, root := range roots {
		for _, b := range root.bindings {
			if !seen[b.name] {
				all, seen[b.name] = append(all, b), true
			}
		}
	}
	return all
}

func rootKey(i int) string { return "r" + strconv.Itoa(i) }

// appendBindings appends the variables' values as a JSON object.
func appendBindings(dst []byte, bindings []binding) []byte {
	dst = append(dst, '{')
	for _, b := range bindings {
		if !b.value.Exists() {
			continue
		}
		if dst[len(dst)-1] != '{' {
			dst = append(dst, ',')
		}
		dst = b.value.AppendJSON(append(value.AppendString(dst, b.name), ':'))
	}
	return append(dst, '}')
}
