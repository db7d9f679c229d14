package schema

import (
	"maps"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/problem"
)

// What an expression may read, by where it stands. Every expression has a ".";
// here Dot says that it is the field's parent.
const (
	callerInputs = expr.Args | expr.Claims | expr.Headers
	fieldInputs  = callerInputs | expr.Parent | expr.Dot
	replyInputs  = callerInputs | expr.Parent | expr.Response
	// completionInputs are for done and failed, which run after the client's request has ended, and so have no headers.
	completionInputs = expr.Args | expr.Claims | expr.Response
)

// requestVariables returns what the expressions that make a field's request may read.
func (l *loader) requestVariables(f *Field) expr.Inputs {
	on, inputs := l.onField[f.Def], fieldInputs
	if on["batch"] != nil {
		inputs |= expr.Keys
	}
	if on["connection"] != nil {
		inputs |= expr.Page
	}
	if u := on["async"]; u != nil && !slices.Contains([]Finish{FinishResponse, FinishPoll}, Finish(u.text("finish"))) {
		inputs |= expr.Callback
	}
	return inputs
}

// replyVariables returns what the expressions that read a reply may read. The reply to a batch has no one parent.
func (l *loader) replyVariables(f *Field) expr.Inputs {
	if l.onField[f.Def]["batch"] != nil {
		return callerInputs | expr.Response | expr.Keys
	}
	return replyInputs
}

type compileKey struct {
	source  string
	allowed expr.Inputs
}

type compiled struct {
	expr *expr.Expr
	err  error
}

func (l *loader) compile(source string, allowed expr.Inputs) (*expr.Expr, error) {
	key := compileKey{source, allowed &^ expr.Dot}
	c, seen := l.compiled[key]
	if !seen {
		if c.expr, c.err = expr.Compile(source, key.allowed); c.err != nil {
			c.expr = nil
		}
		l.compiled[key] = c
	}
	return c.expr, c.err
}

const jqHint = "Write one jq expression, such as .items or {id: $args.id}."

// expr compiles an argument. It returns nil when the argument is absent or invalid.
func (u *use) expr(f *Field, arg string, allowed expr.Inputs) *expr.Expr {
	if !u.has(arg) {
		return nil
	}
	e, err := u.l.compile(u.text(arg), allowed)
	if err != nil {
		u.fail(arg, compileHint(err, f.Def.Arguments, jqHint), "cannot be compiled: %v", err)
		return nil
	}
	u.checkReads(f, arg, e, allowed)
	return e
}

// compileHint says how to fix an unknown name in an expression, and gives otherwise for any other error.
func compileHint(err error, args ast.ArgumentDefinitionList, otherwise string) string {
	name, ok := expr.UnknownName(err)
	switch {
	case !ok:
		return otherwise
	case name[0] == '$':
		return "Check the names. $keys needs @batch, $page needs @connection, $callback needs @async(finish: CALLBACK or WEBHOOK), and $response exists only once there is a reply."
	case expr.IsVariable("$" + name):
		return "Write $" + name + ", with its dollar sign."
	case args.ForName(name) != nil:
		return "Write $args." + name + " for the argument."
	default:
		return "To jq a bare name is a function. Write ." + name + " for a member, and put text in quotes."
	}
}

// checkReads reports what an expression reads that can never be there.
func (u *use) checkReads(f *Field, arg string, e *expr.Expr, allowed expr.Inputs) {
	if reads := e.Reads(expr.Args); reads != nil {
		for _, name := range slices.Sorted(maps.Keys(reads.Members)) {
			if def := f.Def.Arguments.ForName(name); def != nil {
				u.checkInputReads(arg, "$args."+name, def.Type, reads.Members[name])
				continue
			}
			hint := "Add the argument to " + f.Coordinate + "."
			if len(f.Def.Arguments) > 0 {
				hint = problem.Choose(name, argumentNames(f.Def.Arguments))
			}
			u.fail(arg, hint, "reads $args.%s, which is not an argument of %s", name, f.Coordinate)
		}
	}
	for _, parent := range []expr.Inputs{expr.Dot, expr.Parent} {
		if members, _ := e.Members(parent); f.Root != "" && allowed&parent != 0 && len(members) > 0 {
			u.fail(arg, "Read an argument instead, as in $args."+members[0]+".", "reads .%s of the parent, but a root field has none", members[0])
		}
	}
	if e.Uses()&expr.Claims != 0 && u.l.cfg.Auth == nil {
		u.warn(arg, "Add `auth: {jwks, issuer, audience}` to the settings.", "reads $claims, which is always null because the settings verify no callers")
	}
}

func (u *use) checkInputReads(arg, path string, t *ast.Type, reads *expr.Reads) {
	def := u.l.typeOf(t)
	switch {
	case reads == nil:
	case t.Elem != nil:
		u.checkInputReads(arg, path+"[]", t.Elem, reads.Items)
	case def.Kind == ast.InputObject:
		for name, inner := range reads.Members {
			if field := def.Fields.ForName(name); field != nil {
				u.checkInputReads(arg, path+"."+name, field.Type, inner)
			} else {
				u.fail(arg, problem.Choose(name, fieldNames(def)), "reads %s.%s, which is not a field of %s", path, name, def.Name)
			}
		}
	}
}

// checkServices compiles the expressions in the settings, whether or not a field uses them.
func (l *loader) checkServices() {
	for name, service := range l.cfg.Services {
		for setting, source := range map[string]string{"status": service.Status, "select": service.Select, "error": service.Error} {
			path := "services." + name + "." + setting
			if source == "" || !l.cfg.Knows(path) {
				continue
			}
			if _, err := l.compile(source, replyInputs); err != nil {
				l.problems = append(l.problems, l.cfg.Problem(path, path+" cannot be compiled: "+err.Error(), compileHint(err, nil, jqHint)))
			}
		}
	}
}
