package schema

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/problem"
)

// Connection is @connection.
type Connection struct {
	// Size is how many rows the service is asked for, and Max the largest `first`.
	Size, Max int
	Paging    Paging
	// Next and Total read a page's reply. Either may be nil.
	Next, Total *expr.Expr
	// TokenParam is the query parameter that holds $page.token, or "".
	TokenParam string
}

// Paging is how a request says which page it wants.
type Paging uint8

const (
	// ByCount reads $page.number or $page.offset.
	ByCount Paging = iota
	// ByToken reads $page.token.
	ByToken
	// ByLink reads none of them, and follows the URL that `next` gives.
	ByLink
)

// The members of $page, and of each object in a connection.
var (
	pageMembers       = []string{"number", "offset", "size", "token"}
	connectionMembers = []string{"edges", "nodes", "pageInfo", "totalCount"}
	innerMembers      = map[string][]string{
		"edges": {"cursor", "node"}, "pageInfo": {"endCursor", "hasNextPage", "hasPreviousPage", "startCursor"},
	}
)

func (l *loader) buildConnection(f *Field, u *use) *Connection {
	c := &Connection{Next: u.expr(f, "next", replyInputs), Total: u.expr(f, "total", replyInputs)}
	for arg, into := range map[string]*int{"size": &c.Size, "max": &c.Max} {
		if *into, _ = strconv.Atoi(u.text(arg)); *into < 1 && u.has(arg) {
			u.fail(arg, "Leave it out for the default.", "must be at least 1")
		}
	}
	switch can := f.Capabilities(); {
	case can.SendsSelection || can.ReadsAnything:
		u.fail("", "Have the GraphQL service or the Go resolver return the connection itself.", "works only with @http and @grpc")
		return c
	case l.onField[f.Def]["batch"] != nil:
		u.fail("", "Keep one of them.", "cannot be combined with @batch, since each parent has pages of its own")
		return c
	}
	l.checkConnectionArguments(f, u)
	l.checkConnectionType(f, u)
	if l.hasValidSource(f) {
		c.Paging, c.TokenParam = pagingOf(f, u), tokenParam(f, u)
	}
	return c
}

func pagingOf(f *Field, u *use) Paging {
	read := map[string]bool{}
	for _, e := range f.Expressions().Request {
		names, whole := e.Members(expr.Page)
		if whole {
			u.fail("", "Name each one, as in $page.number.", "must know which members of $page the request reads")
			return ByCount
		}
		for _, name := range names {
			read[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(read)) {
		if !slices.Contains(pageMembers, name) {
			u.fail("", problem.Choose(name, slices.Values(pageMembers)), "has no $page.%s", name)
			return ByCount
		}
	}
	switch counts := read["number"] || read["offset"]; {
	case read["token"] && !u.has("next"):
		u.fail("", `Say where the reply has it, as in next: ".nextPageToken".`, "needs `next` to fill $page.token")
	case read["token"]:
		return ByToken
	case counts && strings.Contains(f.Expressions().Select.String(), "select(") && (read["offset"] || !u.has("next")):
		u.warn("", "Filter in the request, and have `select` give every row.", "counts rows after `select`, so dropping some makes others repeat or go missing")
	case counts:
	case !u.has("next") || !f.Capabilities().FollowsLinks && u.text("next") != "null":
		u.fail("", `Send $page.number, $page.offset or $page.token, or with @http follow links: next: "$response.links.next". `+
			`If one reply has the whole list, write next: "null".`, "has no way to ask for the next page")
	default:
		return ByLink
	}
	return ByCount
}

// tokenParam returns the query parameter that is filled with $page.token and nothing else.
func tokenParam(f *Field, u *use) (param string) {
	source, ok := f.Source.(*HTTP)
	if !ok {
		return ""
	}
	for _, hole := range source.URL.Holes() {
		names, _ := hole.Expr.Members(expr.Page)
		switch _, _, plain := hole.Expr.Path(); {
		case !slices.Contains(names, "token"):
		case hole.Param == "":
			u.fail("", "Send it in a query parameter, a header or the body.", "does not allow $page.token in the path, since it comes from a client's cursor")
		case plain && !hole.Optional:
			u.fail("", "Write `"+hole.Param+"?=` to leave the parameter out then.", "has no $page.token for the first page")
		case plain:
			param, _ = url.QueryUnescape(hole.Param) // the template has checked its escapes
		}
	}
	return param
}

func (l *loader) checkConnectionArguments(f *Field, u *use) {
	first, after := f.Def.Arguments.ForName("first"), f.Def.Arguments.ForName("after")
	if first == nil || first.Type.NamedType != "Int" || after == nil || after.Type.NonNull || after.Type.Elem != nil || l.typeOf(after.Type).Kind != ast.Scalar {
		u.fail("", "Add (first: Int = 20, after: String) to "+f.Coordinate+".", "needs the arguments `first`, an Int, and `after`, a nullable String")
	}
	if f.Def.Arguments.ForName("last") != nil && f.Def.Arguments.ForName("before") != nil {
		u.fail("", "Remove `last` and `before`. To start at the other end, give the service's sort order an argument.", "pages only forwards")
	}
}

// checkConnectionType refuses a field that nothing would fill.
func (l *loader) checkConnectionType(f *Field, u *use) {
	def := l.typeOf(f.Def.Type)
	if f.Def.Type.Elem != nil || def.Kind != ast.Object || def.Fields.ForName("edges") == nil && def.Fields.ForName("nodes") == nil {
		u.fail("", "Return a type such as { edges: [IssueEdge!]!, pageInfo: PageInfo! }.", "needs an object type with `edges` or `nodes`, but %s is %s", f.Coordinate, f.Def.Type)
		return
	}
	check := func(def *ast.Definition, members []string) {
		for _, field := range def.Fields {
			on := l.onField[field]
			hasSource := wantsGo(on) || slices.ContainsFunc(sourceDirectives, func(name string) bool { return on[name] != nil })
			switch {
			case hasSource:
			case !slices.Contains(members, field.Name):
				u.fail("", problem.Choose(field.Name, slices.Values(members)), "cannot fill %s.%s", def.Name, field.Name)
			case field.Name == "totalCount" && field.Type.NonNull && !u.has("total"):
				u.fail("", `Say where the reply has it, as in total: ".total", or make it nullable.`, "needs `total` to fill %s.totalCount", def.Name)
			}
		}
	}
	check(def, connectionMembers)
	for _, field := range def.Fields {
		if members := innerMembers[field.Name]; members != nil {
			check(l.typeOf(field.Type), members)
		}
	}
}
