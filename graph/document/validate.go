package document

import (
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/validator/core"
	"github.com/vektah/gqlparser/v2/validator/rules"

	"github.com/mainstay/mainstay/internal/coerce"
	"github.com/mainstay/mainstay/internal/subgraph"
)

// maxErrors is where validation stops. Each "did you mean" scans the schema.
const maxErrors = 20

// specRules are gqlparser's rules, less the three that this package does itself:
// cycles in measure, values through coerce, and fieldsCanMerge.
var specRules = []core.Rule{
	rules.FragmentsOnCompositeTypesRule,
	rules.KnownDirectivesRule,
	rules.KnownFragmentNamesRule,
	rules.KnownRootTypeRule,
	rules.LoneAnonymousOperationRule,
	rules.MaxIntrospectionDepth,
	rules.NoUndefinedVariablesRule,
	rules.NoUnusedFragmentsRule,
	rules.NoUnusedVariablesRule,
	rules.PossibleFragmentSpreadsRule,
	rules.ProvidedRequiredArgumentsRule,
	rules.SingleFieldSubscriptionsRule,
	rules.UniqueArgumentNamesRule,
	rules.UniqueDirectivesPerLocationRule,
	rules.UniqueInputFieldNamesRule,
	rules.UniqueOperationNamesRule,
	rules.UniqueVariableNamesRule,
	rules.VariablesAreInputTypesRule,
	rules.VariablesInAllowedPositionRule,
	{RuleFunc: valuesOfCorrectType},
	{RuleFunc: streamOnLists},
}

var (
	rulesWithSuggestions = append(slices.Clip(specRules),
		rules.FieldsOnCorrectTypeRule,
		rules.KnownArgumentNamesRule,
		rules.KnownTypeNamesRule,
		rules.ScalarLeafsRule,
	)
	rulesWithoutSuggestions = append(slices.Clip(specRules),
		rules.FieldsOnCorrectTypeRuleWithoutSuggestions,
		rules.KnownArgumentNamesRuleWithoutSuggestions,
		rules.KnownTypeNamesRuleWithoutSuggestions,
		rules.ScalarLeafsRuleWithoutSuggestions,
	)
)

// tooManyErrors unwinds gqlparser's walk, which has no other way to stop.
type tooManyErrors struct{}

func (r *Reader) validate(doc *Document) (errs gqlerror.List) {
	report := func(options ...core.ErrorOption) {
		err := &gqlerror.Error{}
		for _, option := range options {
			option(err)
		}
		// A fragment is walked once for itself and once for each operation.
		if !slices.ContainsFunc(errs, func(seen *gqlerror.Error) bool {
			return seen.Message == err.Message && slices.Equal(seen.Locations, err.Locations)
		}) {
			errs = append(errs, coded(ValidationFailed, err))
		}
		if len(errs) == maxErrors {
			panic(tooManyErrors{})
		}
	}
	defer func() {
		if stop := recover(); stop != nil && stop != (tooManyErrors{}) {
			panic(stop)
		}
	}()

	active := rulesWithoutSuggestions
	if r.Introspection {
		active = rulesWithSuggestions
	}
	events := &core.Events{}
	for _, rule := range active {
		rule.RuleFunc(events, report)
	}
	events.OnDirective(func(_ *core.Walker, d *ast.Directive) { doc.recordDirective(d) })
	events.OnField(func(_ *core.Walker, f *ast.Field) {
		r.pace()
		isSDL := f.Name == subgraph.ServiceField && f.Definition != nil && subgraph.IsBuiltIn(f.Definition.Position)
		if f.Name == "__schema" || f.Name == "__type" || isSDL {
			if doc.Introspects = true; !r.Introspection {
				report(core.Message("Introspection is turned off."), core.At(f.Position))
			}
		}
	})
	events.OnValue(func(*core.Walker, *ast.Value) { r.pace() })
	core.Walk(r.Schema, doc.QueryDocument, events)
	slices.Sort(doc.Conditions)
	doc.Conditions = slices.Compact(doc.Conditions)
	return errs
}

// recordDirective records what a directive means for planning.
func (d *Document) recordDirective(directive *ast.Directive) {
	if directive.Name == "defer" || directive.Name == "stream" {
		d.Incremental = true
	}
	if condition := directive.Arguments.ForName("if"); condition != nil && condition.Value.Kind == ast.Variable {
		d.Conditions = append(d.Conditions, condition.Value.Raw)
	}
}

func valuesOfCorrectType(events *core.Events, report core.AddErrFunc) {
	checked := map[*ast.Value]bool{}
	check := func(w *core.Walker, what, name string, v *ast.Value) {
		if v == nil || v.Kind == ast.Variable || v.ExpectedType == nil || v.Definition == nil || checked[v] {
			return
		}
		checked[v] = true
		if err := coerce.Check(w.Schema, v.ExpectedType, v); err != nil {
			report(core.Message("Invalid %s %q: %v.", what, name, err), core.At(v.Position))
		}
	}
	arguments := func(w *core.Walker, args ast.ArgumentList) {
		for _, arg := range args {
			check(w, "argument", arg.Name, arg.Value)
		}
	}
	events.OnField(func(w *core.Walker, f *ast.Field) { arguments(w, f.Arguments) })
	events.OnDirective(func(w *core.Walker, d *ast.Directive) { arguments(w, d.Arguments) })
	events.OnOperation(func(w *core.Walker, op *ast.OperationDefinition) {
		for _, v := range op.VariableDefinitions {
			check(w, "default of", "$"+v.Variable, v.DefaultValue)
		}
	})
}

func streamOnLists(events *core.Events, report core.AddErrFunc) {
	events.OnField(func(_ *core.Walker, f *ast.Field) {
		if stream := f.Directives.ForName("stream"); stream != nil && f.Definition != nil && f.Definition.Type.Elem == nil {
			report(core.Message("@stream cannot be used on %q, which is not a list.", f.Name), core.At(stream.Position))
		}
	})
	events.OnDirective(func(_ *core.Walker, d *ast.Directive) {
		label := d.Arguments.ForName("label")
		if label != nil && label.Value.Kind == ast.Variable && (d.Name == "defer" || d.Name == "stream") {
			report(core.Message("The label of @%s cannot be a variable.", d.Name), core.At(label.Position))
		}
	})
}
