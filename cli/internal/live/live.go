// Package live asks running services to describe themselves, and compares each @graphql and @grpc field with the answer.
package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/cli/internal/introspection"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers/grpc"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

const (
	// Timeout bounds the wait for one service's description.
	Timeout = time.Minute
	// maxReply bounds a description, which may be far larger than any other reply.
	maxReply = 128 << 20
)

// Connect returns a client for one service, for use outside a gateway. The caller must call done.
func Connect(cfg config.Config, settings *config.Service) (_ *upstream.Service, done func(), _ error) {
	cfg.Services, cfg.Limits.Reply = map[string]*config.Service{settings.Name: settings}, maxReply
	services, problems := upstream.New(upstream.Options{}).Load(&cfg)
	if problems != nil {
		return nil, nil, errors.New(problems[0].Message)
	}
	return services.Get(settings.Name), services.Close, nil
}

// Check returns the number of fields that it compared with their services, and how they differ.
// It calls no field, so it changes nothing.
func Check(ctx context.Context, cfg *config.Config, s *schema.Schema) (compared int, problems problem.List) {
	var checks []*check
	for _, field := range slices.SortedFunc(s.Calls(), func(a, b *schema.Field) int { return strings.Compare(a.Coordinate, b.Coordinate) }) {
		var protocol protocol
		switch field.Source.(type) {
		case *schema.GraphQL:
			protocol = graphQL
		case *schema.GRPC:
			protocol = gRPC
		default:
			continue
		}
		i := slices.IndexFunc(checks, func(c *check) bool { return c.settings.Name == field.Service && c.protocol == protocol })
		if i < 0 {
			i, checks = len(checks), append(checks, &check{cfg: cfg, schema: s, settings: cfg.Services[field.Service], protocol: protocol})
		}
		checks[i].fields = append(checks[i].fields, field)
	}
	var all sync.WaitGroup
	for _, c := range checks {
		all.Go(func() { c.run(ctx) })
	}
	all.Wait()
	for _, c := range checks {
		compared, problems = compared+len(c.fields), append(problems, c.problems...)
	}
	return compared, problems.Sorted()
}

type protocol int

const (
	graphQL protocol = iota
	gRPC
)

// check compares the fields that call one service in one way.
type check struct {
	cfg      *config.Config
	schema   *schema.Schema
	settings *config.Service
	protocol protocol
	fields   []*schema.Field
	problems problem.List
	// seen holds the pairs of a type and the service's that have been compared.
	seen map[[2]string]bool
}

func (c *check) run(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	c.seen = map[[2]string]bool{}
	service, done, err := Connect(*c.cfg, c.settings)
	if err == nil {
		defer done()
		if c.protocol == graphQL {
			err = c.compareGraphQL(ctx, service)
		} else {
			err = c.compareGRPC(ctx, service)
		}
	}
	if err == nil {
		return
	}
	failed := c.cfg.Problem("services."+c.settings.Name, fmt.Sprintf("the fields of %s were not compared: %v", c.settings.Name, err),
		"Check that the service is running, and that its url and headers are right.")
	if failed.Warning = errors.Is(err, introspection.ErrRefused) || errors.Is(err, grpc.ErrNoReflection); failed.Warning {
		failed.Hint = "Run this against an instance that describes itself, such as one for development."
	}
	c.fields, c.problems = nil, append(c.problems, failed)
}

// isNew reports whether a type has yet to be compared with one of the service's.
func (c *check) isNew(ours, theirs string) bool {
	pair := [2]string{ours, theirs}
	isNew := !c.seen[pair]
	c.seen[pair] = true
	return isNew
}

func (c *check) fail(at *ast.Position, hint, format string, args ...any) {
	c.problems = append(c.problems, problem.At(at, fmt.Sprintf(format, args...), hint))
}

func (c *check) warn(at *ast.Position, hint, format string, args ...any) {
	c.fail(at, hint, format, args...)
	c.problems[len(c.problems)-1].Warning = true
}

// mismatch reports a type that cannot hold the service's values.
func (c *check) mismatch(at *ast.Position, coordinate string, ours *ast.Type, theirs string) {
	c.fail(at, "Give it the service's type.", "%s is %s, but %s has %s", coordinate, ours, c.settings.Name, theirs)
}

// key returns the name by which the service knows a field that is read from its reply.
func (c *check) key(f *schema.Field) string {
	if f.SnakeName != "" && c.settings.Keys == "snake_case" {
		return f.SnakeName
	}
	return f.Def.Name
}

// served returns the fields of an object type that the service must fill, in their order.
func (c *check) served(def *ast.Definition) (fields []*schema.Field) {
	for _, field := range def.Fields {
		if f := c.schema.Objects[def.Name].Fields[field.Name]; f != nil && f.Source == nil && f.Value == nil {
			fields = append(fields, f)
		}
	}
	return fields
}

// resultType returns the type that the service's value must fit, or nil if it is put to some other use first.
func (c *check) resultType(f *schema.Field) *ast.Type {
	switch {
	case f.Connection != nil:
		return c.rowsType(f)
	case f.Batch != nil:
		return ast.ListType(ast.NamedType(f.Def.Type.Name(), nil), nil)
	case f.Async == nil:
		return f.Def.Type
	}
	if result := c.schema.Full.Types[f.Def.Type.Name()].Fields.ForName("result"); result != nil && f.Async.Finish == schema.FinishResponse {
		return result.Type
	}
	return nil
}

// rowsType returns the type of a connection's rows, or nil if it only counts them.
func (c *check) rowsType(f *schema.Field) *ast.Type {
	connection := c.schema.Full.Types[f.Def.Type.Name()]
	row := connection.Fields.ForName("nodes")
	if edges := connection.Fields.ForName("edges"); row == nil && edges != nil {
		row = c.schema.Full.Types[edges.Type.Name()].Fields.ForName("node")
	}
	if row == nil {
		return nil
	}
	return ast.ListType(ast.NamedType(row.Type.Name(), nil), nil)
}

// holds reports whether a scalar of ours can hold the values of one of GraphQL's own. A custom scalar holds any.
func holds(ours, theirs string) bool {
	fitting := map[string][]string{
		"String": {"String", "ID"}, "ID": {"ID", "String", "Int"}, "Boolean": {"Boolean"},
		"Int": {"Int", "String", "ID"}, "Float": {"Float", "Int", "String"},
	}
	return fitting[ours] == nil || fitting[theirs] == nil || slices.Contains(fitting[ours], theirs)
}
