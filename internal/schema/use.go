package schema

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/value"
)

// use is one application of a directive.
type use struct {
	*ast.Directive
	l *loader
	// args holds the coerced arguments and the defaults, but none that is null or invalid.
	args map[string]value.Value
	// hasError is set once a mistake in the use is reported, to suppress the errors that only follow from it.
	hasError bool
	// earlier is the use before this one, of a directive that can be repeated.
	earlier *use
}

// uses holds the gateway's and gqlgen's directives on one type or field, by name. Clients never see them.
type uses map[string]*use

// unknownDirective is the key in uses that says that one of the directives there is unknown.
const unknownDirective = "?"

// takeDirectives checks the directives in one place, and takes the hidden ones out of the list.
func (l *loader) takeDirectives(list *ast.DirectiveList, location ast.DirectiveLocation) uses {
	if len(*list) == 0 {
		return nil
	}
	taken, seen := uses{}, map[string]bool{}
	for _, d := range *list {
		def, from := l.index.Directives[d.Name], l.origins[d.Name]
		switch {
		case def == nil:
			taken[unknownDirective] = &use{Directive: d}
			l.fail(d.Position, l.undeclaredHint(d.Name), "there is no directive @%s", d.Name)
		case !slices.Contains(def.Locations, location):
			l.fail(d.Position, "It belongs on: "+locationNames(def.Locations...)+".", "@%s cannot be put on this %s", d.Name, locationNames(location))
		case seen[d.Name] && !def.IsRepeatable && from != fromGqlgen:
			l.fail(d.Position, "Keep one of them.", "@%s is here twice", d.Name)
		default:
			u := l.newUse(d, def)
			if from.hidden() {
				taken[d.Name], u.earlier = u, taken[d.Name]
			} else if from == fromUser {
				l.checkSomethingRuns(d)
			}
		}
		seen[d.Name] = true
	}
	*list = slices.DeleteFunc(*list, func(d *ast.Directive) bool { return l.origins[d.Name].hidden() })
	return taken
}

func locationNames(locations ...ast.DirectiveLocation) string {
	words := make([]string, len(locations))
	for i, location := range locations {
		words[i] = strings.ReplaceAll(strings.ToLower(string(location)), "_", " ")
	}
	return strings.Join(words, ", ")
}

func (l *loader) newUse(d *ast.Directive, def *ast.DirectiveDefinition) *use {
	u := &use{Directive: d, l: l, args: map[string]value.Value{}}
	for i, arg := range d.Arguments {
		if def.Arguments.ForName(arg.Name) == nil {
			u.fail(arg.Name, problem.Choose(arg.Name, argumentNames(def.Arguments)), "is not an argument of this directive")
		} else if d.Arguments[:i].ForName(arg.Name) != nil {
			u.fail(arg.Name, "Keep one of them.", "is given twice")
		}
	}
	misnamed := u.hasError
	for _, arg := range def.Arguments {
		literal := arg.DefaultValue
		if given := d.Arguments.ForName(arg.Name); given != nil {
			literal = given.Value
		}
		if literal == nil {
			if arg.Type.NonNull && !misnamed {
				u.fail("", "Add `"+arg.Name+": …`.", "needs the argument %s", arg.Name)
			}
			continue
		}
		v, ok := l.literal(u.label(arg.Name), arg.Type, literal)
		u.hasError = u.hasError || !ok
		if ok && !v.IsNull() {
			u.args[arg.Name] = v
		}
	}
	return u
}

func argumentNames(args ast.ArgumentDefinitionList) iter.Seq[string] {
	all := make([]string, len(args))
	for i, arg := range args {
		all[i] = arg.Name
	}
	return slices.Values(all)
}

// fail reports a mistake in an argument, or in the whole use when arg is "". The message follows its name.
func (u *use) fail(arg, hint, format string, args ...any) {
	u.hasError = true
	u.l.fail(u.at(arg), hint, "%s %s", u.label(arg), fmt.Sprintf(format, args...))
}

func (u *use) warn(arg, hint, format string, args ...any) {
	u.l.warn(u.at(arg), hint, "%s %s", u.label(arg), fmt.Sprintf(format, args...))
}

func (u *use) label(arg string) string {
	if arg == "" {
		return "@" + u.Name
	}
	return "@" + u.Name + "(" + arg + ":)"
}

func (u *use) at(arg string) *ast.Position {
	if given := u.Arguments.ForName(arg); given != nil {
		return given.Position
	}
	return u.Position
}

func (u *use) has(arg string) bool { return u.args[arg].Exists() }

// flag is false for a directive that is not there.
func (u *use) flag(arg string) bool { return u != nil && u.args[arg].Truthy() }

func (u *use) text(arg string) string {
	if !u.has(arg) {
		return ""
	}
	return u.args[arg].Text()
}

func (u *use) texts(arg string) []string {
	var all []string
	for _, item := range u.args[arg].Items() {
		all = append(all, item.Text())
	}
	return all
}

func (u *use) duration(arg string) time.Duration {
	if !u.has(arg) {
		return 0
	}
	d, err := time.ParseDuration(u.text(arg))
	if err != nil || d < 0 {
		u.fail(arg, config.DurationHint, "is %q, which is not a duration", u.text(arg))
		return 0
	}
	return d
}

// delay is a duration that makes no sense at zero.
func (u *use) delay(arg string) time.Duration {
	if d, err := time.ParseDuration(u.text(arg)); err == nil && d == 0 {
		u.fail(arg, config.DurationHint, "must be above zero")
	}
	return u.duration(arg)
}
