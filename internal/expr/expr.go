// Package expr compiles and runs the jq expressions in a schema's directives.
//
// gojq defines what an expression means. The usual shapes also have a direct
// form (direct.go, functions.go) that works on values where they lie, and hands over to gojq
// whenever it meets anything out of the ordinary, errors included.
package expr

import (
	"cmp"
	"errors"
	"maps"
	"math/bits"
	"regexp"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/internal/value"
)

// Inputs is a set of the things that an expression can read.
type Inputs uint16

// The inputs: the eight variables, and Dot for ".".
const (
	Args Inputs = 1 << iota
	Parent
	Claims
	Headers
	Keys
	Callback
	Response
	Page
	Dot
)

// variables holds the variables' names, in the order of their bits.
var variables = []string{"$args", "$parent", "$claims", "$headers", "$keys", "$callback", "$response", "$page"}

const inputCount = 9

func (in Inputs) index() int { return bits.TrailingZeros16(uint16(in)) }

// variables returns the names of those in the set, in the order of their bits.
func (in Inputs) variables() (names []string) {
	for i, name := range variables {
		if in&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// Env holds the variables. One that is left out is null.
type Env struct {
	Args, Parent, Claims, Headers, Keys, Callback, Response, Page value.Value
	// Meter is charged for the time and the results of heavy runs. It may be nil.
	Meter *budget.Meter

	watch stopwatch
}

func (env *Env) input(in Inputs, dot value.Value) value.Value {
	switch in {
	case Args:
		return env.Args
	case Parent:
		return env.Parent
	case Claims:
		return env.Claims
	case Headers:
		return env.Headers
	case Keys:
		return env.Keys
	case Callback:
		return env.Callback
	case Response:
		return env.Response
	case Page:
		return env.Page
	default:
		return dot
	}
}

// Expr is a compiled expression, safe for concurrent use.
type Expr struct {
	source string
	code   *gojq.Code
	direct *node // nil when only gojq can run the expression
	copies []Copy
	uses   Inputs
	reads  [inputCount]Reads
	// override is nil unless [Expr.Unless] has set it.
	override func(dot, args value.Value) (value.Value, bool)
}

// Compile compiles source, which may use "." and the variables in allowed.
func Compile(source string, allowed Inputs) (*Expr, error) {
	query, err := gojq.Parse(source)
	if err != nil {
		return nil, err
	}
	if query.Term == nil && query.Left == nil {
		return nil, errors.New("the expression is empty")
	}
	e := &Expr{source: source}
	if _, err := e.analyse(query); err != nil {
		return nil, err
	}
	for i, name := range variables {
		if (e.uses&^allowed)&(1<<i) != 0 {
			return nil, errors.New(name + notHere + listAllowed(allowed))
		}
	}
	if err := e.compile(query); err != nil {
		return nil, err
	}
	e.copies = findCopies(query, nil)
	return e, nil
}

func (e *Expr) compile(query *gojq.Query) (err error) {
	if e.code, err = gojq.Compile(query, gojq.WithVariables(e.uses.variables()), withRequireClaim); err == nil {
		e.direct = compileQuery(query)
	}
	return err
}

func listAllowed(allowed Inputs) string {
	names := allowed.variables()
	if names == nil {
		return ""
	}
	return " (only " + strings.Join(names, ", ") + ")"
}

// IsSyntaxError reports whether an error of [Compile] means that the text is not jq at all.
func IsSyntaxError(err error) bool {
	_, ok := errors.AsType[*gojq.ParseError](err)
	return ok
}

const notHere = " does not exist here"

// unknownName reads the messages of gojq, which does not export its compiler's errors, and our own.
var unknownName = regexp.MustCompile(`not defined: (\$\w+|\w+/0)$|(\$\w+)` + notHere)

// UnknownName returns the variable or the bare word that an error of [Compile] is about.
func UnknownName(err error) (name string, ok bool) {
	match := unknownName.FindStringSubmatch(err.Error())
	if match == nil {
		return "", false
	}
	return strings.TrimSuffix(match[1], "/0") + match[2], true
}

// IsVariable reports whether name, such as "$args", exists anywhere.
func IsVariable(name string) bool { return slices.Contains(variables, name) }

// String returns the expression's source, or "" for a nil Expr.
func (e *Expr) String() string {
	if e == nil {
		return ""
	}
	return e.source
}

// Uses returns the inputs that the expression may read. A nil Expr reads none.
func (e *Expr) Uses() Inputs {
	if e == nil {
		return 0
	}
	return e.uses
}

// Uses returns the inputs that any of the expressions may read.
func Uses(all ...*Expr) (inputs Inputs) {
	for _, e := range all {
		inputs |= e.Uses()
	}
	return inputs
}

// Reads returns the parts of one input that the expression may read, or nil for none.
func (e *Expr) Reads(input Inputs) *Reads {
	if e.Uses()&input == 0 {
		return nil
	}
	return &e.reads[input.index()]
}

// Members returns, sorted, the members of one input that the expression names.
// whole is set when it may read others too.
func (e *Expr) Members(input Inputs) (names []string, whole bool) {
	reads := e.Reads(input)
	if reads == nil {
		return nil, false
	}
	return slices.Sorted(maps.Keys(reads.Members)), reads.Whole || reads.Items != nil
}

// Unless returns the same expression, except that [Expr.Eval] gives what override does whenever that reports true.
func (e *Expr) Unless(override func(dot, args value.Value) (value.Value, bool)) *Expr {
	changed := *e
	changed.override = override
	return &changed
}

// Eval runs the expression with dot as ".". No result is null; several, or a
// run that does not end, is an error. So is reading a failed value, whose own
// error is returned.
func (e *Expr) Eval(dot value.Value, env Env) (value.Value, error) {
	if e.override != nil {
		if result, ok := e.override(dot, env.Args); ok {
			return result, nil
		}
	}
	env.watch.meter = env.Meter
	result, ok := value.Value{}, false
	if e.direct != nil {
		result, ok = e.direct.eval(dot, &env)
	}
	err := result.Err()
	if !ok {
		result, err = e.run(dot, &env)
	}
	if err = cmp.Or(env.watch.stop(), err); err != nil {
		return value.Value{}, err
	}
	return result, nil
}
