// Package expr compiles and runs the jq expressions in a schema's directives.
package expr

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/itchyny/gojq"

	"github.com/mainstay/mainstay/resolvers/value"
)

// Inputs is a set of the things that an expression can read.
type Inputs uint8

// The inputs: the seven variables, and Dot for ".".
const (
	Args Inputs = 1 << iota
	Parent
	Claims
	Headers
	Keys
	Callback
	Response
	Dot
)

var variables = []string{"$args", "$parent", "$claims", "$headers", "$keys", "$callback", "$response"}

// Env holds the variables. One that is left out is null.
type Env struct {
	Args, Parent, Claims, Headers, Keys, Callback, Response value.Value
}

// Expr is a compiled expression, safe for concurrent use.
type Expr struct {
	source string
	code   *gojq.Code
	uses   Inputs
}

// Compile compiles source, which may use the variables in allowed.
func Compile(source string, allowed Inputs) (*Expr, error) {
	query, err := gojq.Parse(source)
	if err != nil {
		return nil, err
	}
	e := &Expr{source: source, uses: Dot}
	for i, name := range variables {
		if strings.Contains(source, name) {
			if e.uses |= 1 << i; allowed&(1<<i) == 0 {
				return nil, errors.New(name + " does not exist here")
			}
		}
	}
	e.code, err = gojq.Compile(query, gojq.WithVariables(variables))
	return e, err
}

// String returns the expression's source.
func (e *Expr) String() string { return e.source }

// Uses returns the inputs that the expression may read. A nil Expr reads none.
func (e *Expr) Uses() Inputs {
	if e == nil {
		return 0
	}
	return e.uses
}

// Eval runs the expression with dot as ".". No result is null; several, or a
// run that does not end, is an error.
func (e *Expr) Eval(dot value.Value, env Env) (value.Value, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	results := e.code.RunWithContext(ctx, dot.Any(), env.Args.Any(), env.Parent.Any(), env.Claims.Any(),
		env.Headers.Any(), env.Keys.Any(), env.Callback.Any(), env.Response.Any())
	result, _ := results.Next()
	if err, failed := result.(error); failed {
		return value.Value{}, err
	}
	if _, more := results.Next(); more {
		return value.Value{}, errors.New("the expression gives several values")
	}
	return value.FromJQ(result), nil
}
