package schema

import (
	"maps"
	"regexp"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/problem"
)

// sourceDirectives are the directives that say where a field's value comes from.
var sourceDirectives = []string{"http", "graphql", "grpc", "result", "token", "value"}

// IsSourceDirective reports whether a directive of that name says where a field's value comes from.
func IsSourceDirective(directive string) bool { return slices.Contains(sourceDirectives, directive) }

// buildSource works out what fills a field.
func (l *loader) buildSource(f *Field, on uses) {
	var u *use
	for _, name := range sourceDirectives {
		switch other := on[name]; {
		case other == nil:
		case wantsGo(on):
			other.fail("", "Keep one of them.", "and a Go resolver both fill %s", f.Coordinate)
		case u == nil:
			u = other
		default:
			other.fail("", "Keep one of them. To reshape a reply, use `select`.", "and @%s both fill %s", u.Name, f.Coordinate)
		}
	}
	if u == nil {
		if l.federate(f, on) {
			return
		}
		if l.isGo(f, on) {
			f.Source = &Go{Coordinate: f.Coordinate}
		} else if f.Root != "" && on[unknownDirective] == nil {
			l.fail(f.Def.Position, "Add @http, @graphql, @grpc or @value, or @goField(forceResolver: true) for a Go resolver.",
				"%s is a root field with no source", f.Coordinate)
		}
		return
	}
	switch u.Name {
	case "http":
		f.Source = l.buildHTTP(f, u)
	case "graphql":
		f.Source = l.buildGraphQL(f, u)
	case "grpc":
		f.Source = l.buildGRPC(f, u)
	case "result":
		f.Source = &Result{} // linkWrites completes these two
	case "token":
		f.Source = &Token{}
	case "value":
		f.Value = u.expr(f, "jq", fieldInputs)
		if f.Root == ast.Subscription {
			u.fail("", "Use @http, @graphql, @grpc, @result or a Go resolver.", "gives a subscription no events")
		}
	}
}

// hasValidSource reports whether the field's source was read without a mistake, so that it can be relied on.
func (l *loader) hasValidSource(f *Field) bool {
	on := l.onField[f.Def]
	return !slices.ContainsFunc(sourceDirectives, func(name string) bool { return on[name] != nil && on[name].hasError })
}

// service sets the field's service and returns its settings, or the defaults when there is no such service.
func (l *loader) service(f *Field, u *use) *config.Service {
	f.Service = u.text("service")
	if service := l.cfg.Services[f.Service]; service != nil {
		return service
	}
	if u.has("service") && l.cfg.Knows("services") {
		hint := "Add it under `services` in " + problem.ShortPath(l.cfg.File) + "."
		l.fail(u.at("service"), problem.DidYouMean(f.Service, maps.Keys(l.cfg.Services), hint), "there is no service %q", f.Service)
	}
	return config.DefaultService(f.Service)
}

var graphQLName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (l *loader) buildGraphQL(f *Field, u *use) *GraphQL {
	l.service(f, u)
	source := &GraphQL{Field: f.Def.Name, Args: u.expr(f, "args", l.requestVariables(f)).RequireClaims()}
	if u.has("field") {
		if source.Field = u.text("field"); !graphQLName.MatchString(source.Field) {
			u.fail("field", "Name one root field of the service, and give its arguments in `args`.", "is not a field's name")
		}
	}
	if u.has("types") {
		source.Types = argumentTypes(u)
	}
	return source
}

// argumentTypes reads `types`, which is written like the arguments of a field.
func argumentTypes(u *use) map[string]string {
	if !u.has("args") {
		u.fail("types", "Remove it.", "has no effect without `args`")
	}
	doc, err := parser.ParseSchema(&ast.Source{Input: "type T { f(" + u.text("types") + "\n): T }"})
	if err != nil || len(doc.Definitions) != 1 {
		u.fail("types", `Write the service's types, as in "filter: JSON!, order: Order".`, "is not a list of arguments")
		return nil
	}
	types := map[string]string{}
	for _, argument := range doc.Definitions[0].Fields[0].Arguments {
		types[argument.Name] = argument.Type.String()
	}
	return types
}

var grpcMethod = regexp.MustCompile(`^\w+(\.\w+)*/\w+$`)

func (l *loader) buildGRPC(f *Field, u *use) *GRPC {
	l.service(f, u)
	if u.has("method") && !grpcMethod.MatchString(u.text("method")) {
		u.fail("method", `Write "package.Service/Method".`, "is not a method's full name")
	}
	return &GRPC{
		Method: u.text("method"),
		Body:   u.expr(f, "body", l.requestVariables(f)).RequireClaims(),
		Select: u.expr(f, "select", l.replyVariables(f)),
		NullOn: nullOn(u, func(status int) bool { return slices.Contains([]int{400, 401, 403, 404, 409}, status) }, "400, 401, 403, 404 or 409"),
	}
}
