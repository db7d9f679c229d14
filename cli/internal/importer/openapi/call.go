package openapi

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/jq"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/naming"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/sdl"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/shape"
)

// call holds an operation's parts while its root field is built.
type call struct {
	*builder
	op *operation
	// owner is the start of its types' names.
	owner string

	field    *sdl.Field
	argNames naming.Set
	// headers alternates names and jq, and http holds the arguments of @http that follow the URL.
	headers []string
	http    []sdl.Argument
}

// addOperation adds the root field for an operation, or says why it cannot.
func (b *builder) addOperation(op *operation) error {
	if op.Err != nil {
		return op.Err
	} else if !slices.Contains([]string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}, op.Method) {
		return fmt.Errorf("@http has no %s", op.Method)
	}
	c := &call{builder: b, op: op, owner: naming.Pascal(op.name), argNames: naming.Set{}}
	isRead := b.IsQuery(op, op.Method == http.MethodGet)

	// All that can fail comes first, so that an operation which is left out leaves no types behind.
	prefix, err := b.pathFromServer(op)
	if err != nil {
		return err
	}
	reply, err := c.chooseReply(isRead)
	if err != nil {
		return err
	}
	body, err := c.chooseBody()
	if err != nil {
		return err
	}
	parameters, err := c.chooseParameters(prefix)
	if err != nil {
		return err
	}

	root := ast.Mutation
	if reply.stream {
		root = ast.Subscription
	} else if isRead {
		root = ast.Query
	}
	c.field = &sdl.Field{
		Name: b.Schema.ClaimRootField(root, op.name, cmp.Or(naming.Camel(op.ID), op.name)), Description: op.describe(), Section: op.tag(),
	}
	url := prefix + c.addParameters(parameters)
	if isRead && op.Method != http.MethodGet {
		c.http = append(c.http, sdl.Argument{Name: "read", Value: "true"})
	}
	c.addBody(body)
	c.addReply(reply, root)
	if c.headers != nil {
		c.http = slices.Insert(c.http, 0, sdl.Arg("headers", jq.Object(c.headers)))
	}
	c.http = slices.Insert(c.http, 0, sdl.Arg("service", b.Schema.Service), sdl.Arg(strings.ToLower(op.Method), url))
	if c.field.Directives = []sdl.Directive{{Name: "http", Arguments: c.http}}; op.Deprecated {
		c.field.Directives = append(c.field.Directives, sdl.Deprecated)
	}
	b.Schema.AddRootField(root, c.field)
	b.addSecurity(op)
	if op.HasCallbacks {
		c.note("its callbacks are not set up; see @async")
	}
	return nil
}

func (c *call) note(format string, args ...any) { c.Schema.Note(c.op.String(), format, args...) }

// addArgument adds an argument under the first of the names that is free, and returns jq for its value.
func (c *call) addArgument(u shape.Use, annotations shape.Annotations, names ...string) string {
	p := &shape.Property{Field: c.argNames.Claim(names...), Use: u, Required: true, Annotations: annotations}
	c.field.Arguments = append(c.field.Arguments, c.types.InputField(p, c.field.Name+"("+p.Field+":)"))
	return "$args." + p.Field
}
