package schema

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"golang.org/x/net/http/httpguts"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/route"
)

func (l *loader) buildHTTP(f *Field, u *use) *HTTP {
	service, request := l.service(f, u), l.requestVariables(f)
	source := &HTTP{TextReply: u.text("reply") == "TEXT"}
	for _, encoding := range []Encoding{JSONBody, FormBody, MultipartBody, TextBody} {
		if arg := string(encoding); u.has(arg) && source.Encoding != "" {
			u.fail(arg, "Keep one of them.", "cannot be sent along with `%s`", source.Encoding)
		} else if u.has(arg) {
			source.Body, source.Encoding = u.expr(f, arg, request).RequireClaims(), encoding
		}
	}
	source.Headers = u.expr(f, "headers", request).RequireClaims()
	status, selector := service.Status, service.Select
	if source.TextReply {
		status, selector = "", "" // the service's defaults are about its JSON
		l.checkTakesText(f, u)
	}
	source.Status = l.replyExpr(f, u, "status", status)
	source.Select = l.replyExpr(f, u, "select", selector)
	source.Error = l.replyExpr(f, u, "error", service.Error)
	methods := slices.DeleteFunc([]string{"get", "post", "put", "patch", "delete"}, func(m string) bool { return !u.has(m) })
	if len(methods) == 1 {
		source.Method = strings.ToUpper(methods[0])
		source.URL = l.buildURL(f, u, methods[0], request)
		checkMethod(f, u, methods[0], source.Encoding != "")
	} else if len(methods) > 1 || !u.hasError {
		u.fail("", `Write one method with its URL, as in get: "/products/{$args.id}".`, "needs exactly one of get, post, put, patch and delete")
	}
	source.NullOn = nullOn(u, func(status int) bool { return status >= 200 && status <= 599 }, "an HTTP status")
	source.ReturnHeaders = returnedHeaders(f, u)
	return source
}

// checkTakesText refuses `reply: TEXT` on a field that a string cannot fill.
func (l *loader) checkTakesText(f *Field, u *use) {
	if t := f.Def.Type; !u.has("select") && l.onField[f.Def]["async"] == nil && (t.Elem != nil || !l.typeOf(t).IsLeafType()) {
		u.fail("reply", `Make the field a String, or shape the text with select, as in select: "{text: .}".`, "gives a string, but %s is %s", f.Coordinate, t)
	}
}

// nullOn reads the statuses that mean null, each of which must be valid.
func nullOn(u *use, valid func(status int) bool, what string) (statuses []int) {
	for _, item := range u.args["nullOn"].Items() {
		status, _ := strconv.Atoi(item.Text())
		if !valid(status) {
			u.fail("nullOn", "List statuses, as in [404].", "holds %d, which is not %s", status, what)
		}
		statuses = append(statuses, status)
	}
	return statuses
}

// replyExpr compiles an argument that the field's service may give a default for.
func (l *loader) replyExpr(f *Field, u *use, arg, byDefault string) *expr.Expr {
	allowed := l.replyVariables(f)
	if u.has(arg) || byDefault == "" {
		return u.expr(f, arg, allowed)
	}
	e, _ := l.compile(byDefault, replyInputs) // checkServices reports the error
	if e.Uses()&expr.Parent&^allowed != 0 {
		u.fail("", "Give this field its own `"+arg+"`.", "takes a %s from its service that reads $parent, but a batch has many", arg)
	}
	return e
}

func checkMethod(f *Field, u *use, method string, hasBody bool) {
	switch {
	case f.IsWrite() && u.flag("read"):
		u.fail("read", "Remove it, or move the field to Query.", "is set on a mutation, which is always a write")
	case !f.IsWrite() && method != "get" && !u.flag("read"):
		u.fail(method, "If it changes nothing, add `read: true`. Otherwise move the field to Mutation.",
			"is outside Mutation, where a call may be repeated or shared")
	case method == "get" && hasBody:
		u.fail(method, "Put the values in the URL, or use `post` with `read: true`.", "cannot carry a body")
	}
}

const urlHint = `Write a path with jq in braces, as in "/products/{$args.id}?fields?={$args.fields}".`

// unbraced finds what was surely meant as a placeholder: a router's /:id, or a variable with no braces.
var unbraced = regexp.MustCompile(`/:[A-Za-z_]\w*|[/=]\$(args|parent|claims|headers)\.\w+|[/=]\$keys\b`)

func (l *loader) buildURL(f *Field, u *use, method string, allowed expr.Inputs) *route.Template {
	template, err := route.Parse(u.text(method), allowed&^expr.Dot)
	if err != nil {
		u.fail(method, compileHint(err, f.Def.Arguments, urlHint), "is not a URL template: %v", err)
		return nil
	}
	literal := template.String()
	for _, hole := range template.Holes() {
		literal = strings.Replace(literal, hole.Expr.String()+"}", "}", 1)
		u.checkReads(f, method, hole.Expr, allowed)
		t, nullable := l.argumentType(f, hole.Expr)
		switch {
		case t == nil:
		case l.typeOf(t).Kind == ast.InputObject && !hole.Nests:
			u.fail(method, "Name its fields one by one.", "puts %s in the URL, but %s is an input object", hole.Expr, t.Name())
		case nullable && hole.Param != "" && !hole.Optional:
			u.fail(method, "Write `"+hole.Param+"?=` to leave the parameter out when it is null, or make the argument non-null.",
				"puts %s, which can be null, in a parameter that is not optional", hole.Expr)
		}
	}
	if found := unbraced.FindString(literal); found != "" {
		u.warn(method, urlHint, "sends %q as it stands", found[1:])
	}
	return template
}

// argumentType returns the type of an expression that is only a path into the
// arguments, or else nil, and whether any step of the path can be null.
func (l *loader) argumentType(f *Field, e *expr.Expr) (t *ast.Type, nullable bool) {
	input, path, ok := e.Path()
	if !ok || input != expr.Args || len(path) == 0 || f.Def.Arguments.ForName(path[0]) == nil {
		return nil, false
	}
	t = f.Def.Arguments.ForName(path[0]).Type
	nullable = !t.NonNull
	for _, name := range path[1:] {
		field := l.typeOf(t).Fields.ForName(name)
		if field == nil {
			return nil, false
		}
		t, nullable = field.Type, nullable || !field.Type.NonNull
	}
	return t, nullable
}

func returnedHeaders(f *Field, u *use) []string {
	names := u.texts("returnHeaders")
	switch on := u.l.onField[f.Def]; {
	case len(names) == 0 || f.IsWrite():
	case f.Root == ast.Subscription:
		u.fail("returnHeaders", "Remove it.", "does not apply to a subscription, whose headers leave before its first event")
	case on["cache"] != nil, on["batch"] != nil && on["batch"].has("window") && on["batch"].duration("window") > 0:
		u.fail("returnHeaders", "Keep one of them.", "cannot be used with @cache or a batch's window: the reply is for one request alone")
	case on["hedge"] != nil:
		u.fail("returnHeaders", "Keep one of them.", "cannot be used with @hedge: the copy that loses might replace the session that the winner returns")
	}
	for i, name := range names {
		names[i] = http.CanonicalHeaderKey(name)
		if !httpguts.ValidHeaderFieldName(name) || config.IsTransportHeader(name) || names[i] == "Content-Type" {
			u.fail("returnHeaders", `Name headers such as "Set-Cookie".`, "holds %q, which cannot be passed on", name)
		}
	}
	return names
}
