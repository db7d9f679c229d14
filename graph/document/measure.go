package document

import (
	"errors"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/mainstay/mainstay/internal/coerce"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

const (
	// fragmentsPerLevel is how many fragments may enclose each other, on average, for each level of limits.depth.
	fragmentsPerLevel = 3
	// workPerField is how many times validation may visit each of limits.fields.
	workPerField = 5
	// maxName bounds the names and labels that responses repeat and "did you mean" compares.
	maxName = 255
	// maxDeferred bounds an operation's deferred fragments, since each object of a list pays for all of its own.
	maxDeferred = 256
	// Expanded arguments may be argumentsPerBody times limits.body, and at least minArguments.
	argumentsPerBody, minArguments = 8, 16 << 20
	// bytesPerValue is the size that is counted for each value in an argument, on top of its text.
	bytesPerValue = 16
)

// size is the size of a selection set with its fragments expanded.
type size struct {
	fields  int // fragments count too, since they cost as much
	aliases int
	depth   int // of fields
	nesting int // of fields and fragments

	deferred  int
	arguments int // in bytes
	variables int // their uses in arguments
}

// measurer sizes each fragment once, so that it takes time in proportion to the
// text however far that expands.
type measurer struct {
	limits    config.Limits
	fragments map[string]*ast.FragmentDefinition
	sizes     map[string]*size // nil while a fragment is being measured
	variables map[string]int   // their bytes, once they are known
	errs      gqlerror.List
}

// measure enforces the limits on a document's shape, and refuses cycles of fragments.
func measure(doc *Document, limits config.Limits) gqlerror.List {
	m := measurer{limits: limits, fragments: map[string]*ast.FragmentDefinition{}, sizes: map[string]*size{}}
	for _, fragment := range doc.Fragments {
		if m.fragments[fragment.Name] != nil {
			return Refuse(ValidationFailed, fragment.Position, "There can be only one fragment named %q.", fragment.Name)
		}
		m.fragments[fragment.Name] = fragment
		m.name(fragment.TypeCondition, fragment.Position)
	}
	work := 0
	for _, op := range doc.Operations {
		one := m.set(op.SelectionSet)
		work += one.fields
		doc.arguments, doc.variableUses = max(doc.arguments, one.arguments), max(doc.variableUses, one.variables)
		if len(op.VariableDefinitions) > limits.Aliases {
			return exceeded("aliases", limits.Aliases, "The operation has too many variables")
		}
		for _, v := range op.VariableDefinitions {
			m.name(v.Type.Name(), v.Position)
		}
	}
	for _, fragment := range doc.Fragments {
		work += m.fragment(fragment.Name, fragment.Position).fields
	}
	if m.errs == nil && work > workPerField*limits.Fields {
		return exceeded("fields", limits.Fields, "The document's operations and fragments expand to too many fields")
	}
	return m.errs
}

// Variables coerces an operation's variables.
func (r *Reader) Variables(doc *Document, op *ast.OperationDefinition, given value.Value) (value.Value, gqlerror.List) {
	variables, at, err := coerce.Variables(r.Schema, op.VariableDefinitions, given, argumentLimit(&r.Limits))
	switch {
	case errors.Is(err, coerce.ErrTooLarge):
		return variables, exceeded("body", int(r.Limits.Body), "The variables are too large with their defaults filled in")
	case err != nil:
		return variables, Refuse(resolvers.BadUserInput, at.Position, "Invalid variable %v.", err)
	}
	return variables, r.measureWith(doc, op, variables)
}

// measureWith refuses an operation whose arguments are too large with its
// variables filled in. Each use is a copy, so a small request can ask for gigabytes.
func (r *Reader) measureWith(doc *Document, op *ast.OperationDefinition, variables value.Value) gqlerror.List {
	if doc.arguments+doc.variableUses*variables.Retained() <= argumentLimit(&r.Limits) {
		return nil
	}
	m := measurer{limits: r.Limits, fragments: map[string]*ast.FragmentDefinition{}, sizes: map[string]*size{}, variables: map[string]int{}}
	for _, fragment := range doc.Fragments {
		m.fragments[fragment.Name] = fragment
	}
	var text []byte
	for name, v := range variables.Members() {
		text = v.AppendJSON(text[:0])
		m.variables[name] = len(text)
	}
	m.set(op.SelectionSet)
	return m.errs
}

func argumentLimit(limits *config.Limits) int {
	return max(argumentsPerBody*int(limits.Body), minArguments)
}

func (m *measurer) set(set ast.SelectionSet) size {
	var total size
	for _, selection := range set {
		if m.errs != nil {
			return size{}
		}
		var one size
		switch s := selection.(type) {
		case *ast.Field:
			one = m.set(s.SelectionSet)
			one.depth++
			if s.Alias != s.Name {
				one.aliases++
			}
			m.name(s.Alias, s.Position)
			m.name(s.Name, s.Position)
			for _, arg := range s.Arguments {
				m.name(arg.Name, arg.Position)
				m.value(arg.Value, &one)
			}
			m.directives(s.Directives, &one)
		case *ast.InlineFragment:
			m.name(s.TypeCondition, s.Position)
			one = m.set(s.SelectionSet)
			m.directives(s.Directives, &one)
		case *ast.FragmentSpread:
			one = m.fragment(s.Name, s.Position)
			m.directives(s.Directives, &one)
		}
		total.fields += one.fields + 1
		total.aliases += one.aliases
		total.deferred += one.deferred
		total.arguments += one.arguments
		total.variables += one.variables
		total.depth = max(total.depth, one.depth)
		total.nesting = max(total.nesting, one.nesting+1)
		m.enforce(total)
	}
	return total
}

func (m *measurer) fragment(name string, at *ast.Position) size {
	known, seen := m.sizes[name]
	switch {
	case m.errs != nil || m.fragments[name] == nil: // validation reports an unknown fragment
		return size{}
	case !seen:
		m.sizes[name] = nil
		known = new(m.set(m.fragments[name].SelectionSet))
		m.sizes[name] = known
	case known == nil:
		m.errs = Refuse(ValidationFailed, at, "Cannot spread fragment %q within itself.", name)
		return size{}
	}
	return *known
}

func (m *measurer) value(v *ast.Value, into *size) {
	into.arguments += bytesPerValue + len(v.Raw)
	if v.Kind == ast.Variable {
		into.arguments += m.variables[v.Raw]
		into.variables++
	}
	for _, child := range v.Children {
		into.arguments += len(child.Name)
		m.value(child.Value, into)
	}
}

func (m *measurer) directives(directives ast.DirectiveList, into *size) {
	for _, d := range directives {
		if d.Name == "defer" {
			into.deferred++
		}
		if label := d.Arguments.ForName("label"); label != nil {
			m.name(label.Value.Raw, label.Position)
		}
	}
}

func (m *measurer) name(name string, at *ast.Position) {
	if len(name) > maxName && m.errs == nil {
		m.errs = Refuse(resolvers.LimitExceeded, at, "A name is longer than %d characters.", maxName)
	}
}

func (m *measurer) enforce(s size) {
	switch limits := &m.limits; {
	case m.errs != nil:
	case s.depth > limits.Depth:
		m.errs = exceeded("depth", limits.Depth, "The operation's fields nest too deeply")
	case s.nesting > (1+fragmentsPerLevel)*limits.Depth:
		m.errs = exceeded("depth", limits.Depth, "The operation's fragments nest too deeply")
	case s.aliases > limits.Aliases:
		m.errs = exceeded("aliases", limits.Aliases, "The operation has too many aliases")
	case s.fields > limits.Fields:
		m.errs = exceeded("fields", limits.Fields, "The operation expands to too many fields")
	case s.deferred > maxDeferred:
		m.errs = Refuse(resolvers.LimitExceeded, nil, "The operation has more than %d deferred fragments.", maxDeferred)
	case s.arguments > argumentLimit(limits):
		m.errs = Refuse(resolvers.LimitExceeded, nil,
			"The operation's arguments expand to more than %d bytes (a multiple of limits.body).", argumentLimit(limits))
	}
}
