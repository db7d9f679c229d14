// Package connection is @connection for every source: it reads a list page by page
// (read.go), and answers with a Relay connection (result.go).
//
// The service is always asked for pages of one size. A cursor (cursor.go) names a page
// and a row in it, so neither the client's `first` nor a service that gives fewer rows
// than it was asked for can make a row repeat or go missing.
package connection

import (
	"fmt"
	"hash/crc32"
	"strconv"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// New wraps the resolver of a field with @connection, whose value is the rows of one page.
func New(field *schema.Field, pages resolvers.Resolver) resolvers.Resolver {
	spec := field.Connection
	expressions := []*expr.Expr{spec.Next, spec.Total, field.Expressions().Select}
	return &resolver{
		field: field, spec: spec, pages: pages,
		keyPrefix: fmt.Sprintf("%s:%d%q%q", field.Coordinate, spec.Size, expressions, field.Expressions().Request),
		reads:     expr.DependenciesOf(expr.Parent|expr.Claims|expr.Headers, expressions...),
	}
}

type resolver struct {
	field *schema.Field
	spec  *schema.Connection
	pages resolvers.Resolver
	// keyPrefix holds the text of the expressions that make a connection of pages, and reads is what they read besides the arguments.
	keyPrefix string
	reads     expr.Dependencies
}

func (r *resolver) Traits() resolvers.Traits {
	traits := r.pages.Traits()
	traits.IgnoresParent = traits.IgnoresParent && expr.Uses(r.spec.Next, r.spec.Total)&expr.Parent == 0
	return traits
}

func (r *resolver) Prepare(in resolvers.Input) (resolvers.Request, error) {
	in.ETag = "" // one page's version says nothing of the others
	q := &request{resolver: r, in: in, first: min(r.spec.Size, r.spec.Max), cursors: r.cursorsFor(in.Args), start: beginning}
	if first := in.Args.Get("first"); !first.IsNull() {
		if q.first, _ = strconv.Atoi(first.Text()); q.first < 0 || q.first > r.spec.Max {
			return nil, badArgument("first", fmt.Sprintf("must be between 0 and %d", r.spec.Max))
		}
	}
	if after := in.Args.Get("after"); !after.IsNull() && after.Text() != "" {
		var ok bool
		if q.start, ok = q.cursors.decode(after.Text()); !ok {
			return nil, badCursor()
		}
	}
	var err error
	if q.Request, err = q.prepare(q.start.page); q.Request == nil {
		return nil, q.blameCursor(err)
	}
	return q, nil
}

// cursorsFor ties cursors to the field, its page size and its other arguments: with any
// others, they would name other rows. Nothing in it differs between gateways.
func (r *resolver) cursorsFor(args value.Value) cursors {
	list := fmt.Appendf(nil, "%s %d %d", r.field.Coordinate, r.spec.Size, r.spec.Paging)
	for name, arg := range args.Members() {
		if name != "first" && name != "after" && !arg.IsNull() {
			list = arg.AppendJSON(append(list, " "+name+":"...))
		}
	}
	return cursors{seed: crc32.ChecksumIEEE(list)}
}

// request reads the rows that one `first` and `after` ask for. It embeds the request for the page where they begin.
type request struct {
	resolvers.Request
	*resolver
	in      resolvers.Input
	cursors cursors
	start   position
	first   int
}

func (q *request) Key() string {
	key := q.Request.Key()
	if key == "" {
		return ""
	}
	env := q.in.Env(q.in.Parents[0], expr.Headers)
	return string(q.reads.AppendKey(q.in.Args.AppendJSON([]byte(q.keyPrefix)), &env)) + key
}

func (*request) Read(reply *resolvers.Reply) value.Value { return reply.Body }

// prepare returns the request for a page. Its results are those of [resolvers.Resolver.Prepare].
func (q *request) prepare(p page) (resolvers.Request, error) {
	in, token := q.in, value.Value{}
	if q.spec.Paging == schema.ByToken {
		token = p.token
	}
	in.Page = value.NewObject(
		value.Pair{Name: "number", Value: value.NewInt(int64(p.number))},
		value.Pair{Name: "offset", Value: value.NewInt(int64(p.offset))},
		value.Pair{Name: "size", Value: value.NewInt(int64(q.spec.Size))},
		value.Pair{Name: "token", Value: token},
	)
	request, err := q.pages.Prepare(in)
	if linked, ok := request.(resolvers.LinkPager); ok && q.spec.Paging == schema.ByLink && p.number > 1 {
		if request, ok = linked.Resume(p.token.Text()); !ok {
			return nil, badCursor()
		}
	}
	return request, err
}

// blameCursor turns the failure to make a request of the client's token into the client's error. err may be nil.
func (q *request) blameCursor(err error) error {
	failure := resolvers.Coded(err)
	if failure == nil || failure.Delivery != resolvers.Unsent || q.start.token.IsNull() ||
		failure.Code != resolvers.BadUpstreamData && failure.Code != resolvers.BadUserInput {
		return err
	}
	return badCursor()
}

func badCursor() error {
	return badArgument("after", "is not a cursor of this field with these arguments. Start again without it")
}

func badArgument(name, problem string) error {
	err := resolvers.Errorf(resolvers.BadUserInput, "Argument %q %s.", name, problem)
	err.Delivery = resolvers.Unsent
	return err
}
