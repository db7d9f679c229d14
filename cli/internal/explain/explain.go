// Package explain says what an operation will cost and what it will survive,
// from the executor's own plan and without calling any service.
package explain

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/graph/document"
	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/textfile"
	"github.com/mainstay/mainstay/internal/value"
)

// Report explains one operation.
type Report struct {
	File  string        `json:"file"`
	Kind  ast.Operation `json:"kind"`
	Name  string        `json:"name"`
	Calls []Call        `json:"calls"`
	// WorstCase is the latest that the response leaves, and CoreHealthy the same when core calls take no time.
	WorstCase   Duration `json:"worstCaseMs"`
	CoreHealthy Duration `json:"coreHealthyMs"`
	Outages     []Outage `json:"outages"`
}

// Call is a field of the operation that costs a call.
type Call struct {
	// Path is the field's place in the response, with [] for the items of a list.
	Path  string `json:"path"`
	Field string `json:"field"`
	// Service is a configured service, or a stand-in such as "(store)" for a call to none.
	Service  string `json:"service"`
	Request  string `json:"request"`
	Core     bool   `json:"core"`
	Deferred bool   `json:"deferred"`
	// Depth is the number of calls that must end before this one can start.
	Depth   int      `json:"depth"`
	Repeats Repeats  `json:"repeats"`
	Timeout Duration `json:"timeoutMs"`
	// Start and End are when the page waits for the call if every call takes as long as it may.
	Start Duration `json:"startMs"`
	End   Duration `json:"endMs"`
	// Cache is nil for a call that does not use it. Invalidates is the jq of @invalidate, or "".
	Cache       *Cache `json:"cache,omitempty"`
	Invalidates string `json:"invalidates,omitempty"`
}

// Repeats says how many calls a field makes.
type Repeats string

// The ways in which a field's calls grow with the lists above it.
const (
	Once    Repeats = "ONCE"
	Batched Repeats = "BATCHED"
	// PerItem is an N+1: one call for each item.
	PerItem Repeats = "PER_ITEM"
	// InGo means that a Go resolver runs for the items, and may or may not batch its own calls.
	InGo Repeats = "IN_GO"
)

// Duration is written in JSON as a number of milliseconds.
type Duration time.Duration

func (d Duration) String() string { return time.Duration(d).String() }

// MarshalJSON implements [encoding/json.Marshaler].
func (d Duration) MarshalJSON() ([]byte, error) {
	return strconv.AppendInt(nil, time.Duration(d).Milliseconds(), 10), nil
}

// Options say which operations to explain, and for which client.
type Options struct {
	// Operation picks one operation by name. "" means all.
	Operation string
	// Variables decide @skip, @include, @defer and @stream. Where one is missing, the field is taken to be on the page.
	Variables value.Value
	// Whole explains for a client that cannot take @defer and @stream.
	Whole bool
}

// File explains the operations in a file. Mistakes in it come as a [problem.List].
func File(cfg *config.Config, s *schema.Schema, file string, opts Options) ([]Report, error) {
	text, err := textfile.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	reader := document.Reader{Schema: s.AST, Limits: cfg.Limits, Introspection: true}
	doc, errs := reader.Read(text)
	if errs != nil {
		problems := make(problem.List, len(errs))
		for i, err := range errs {
			problems[i] = problem.Problem{File: file, Message: err.Message}
			if len(err.Locations) > 0 {
				problems[i].Line, problems[i].Column = err.Locations[0].Line, err.Locations[0].Column
			}
		}
		return nil, problems
	}
	for _, fragment := range doc.Fragments {
		dropUndecided(fragment.SelectionSet, opts.Variables)
	}
	var reports []Report
	planner := plan.NewPlanner(s, nil)
	for _, op := range doc.Operations {
		if opts.Operation != "" && op.Name != opts.Operation {
			continue
		}
		dropUndecided(op.SelectionSet, opts.Variables)
		page, err := newPage(planner.Plan(op, opts.Variables, !opts.Whole, plan.Routing{}, nil), opts.Variables)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		report := Report{File: file, Kind: op.Operation, Name: op.Name, Outages: page.outages()}
		report.CoreHealthy = page.schedule(cfg, op.Operation, coreIsInstant)
		report.WorstCase = page.schedule(cfg, op.Operation, allAreSlow)
		report.Calls = page.describeCalls(op.Operation)
		reports = append(reports, report)
	}
	return reports, nil
}

// dropUndecided removes each directive whose `if` is a variable with no value, which
// leaves its fields on the page: the case that takes longest and can lose most.
func dropUndecided(set ast.SelectionSet, variables value.Value) {
	undecided := func(d *ast.Directive) bool {
		condition := d.Arguments.ForName("if")
		return condition != nil && condition.Value.Kind == ast.Variable && variables.Get(condition.Value.Raw).Kind() != value.Bool
	}
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.Field:
			s.Directives = slices.DeleteFunc(s.Directives, undecided)
			dropUndecided(s.SelectionSet, variables)
		case *ast.InlineFragment:
			s.Directives = slices.DeleteFunc(s.Directives, undecided)
			dropUndecided(s.SelectionSet, variables)
		case *ast.FragmentSpread:
			s.Directives = slices.DeleteFunc(s.Directives, undecided)
		}
	}
}
