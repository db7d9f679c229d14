package cases

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/value"
)

// script is a case, ready to play.
type script struct {
	file *file
	// schema and settings may be nil.
	schema, settings *section
	steps            []*step
}

// step is one query, with the replies that come before it and what must come of it.
type step struct {
	replies    []*reply
	query      *section
	times      int
	background bool

	// last is the step's last section, and sections holds the first of each name.
	last     *section
	sections map[string]*section

	variables, claims value.Value
	header, returned  http.Header
	results           []expectedResult
	response          value.Value
	calls             []expectedCalls
}

type expectedResult struct {
	*section
	result
}

type expectedCalls struct {
	pattern
	count int
}

// maxCount bounds the N of "×N".
const maxCount = 100_000

var (
	stepSections = []string{"variables", "headers", "claims", "result", "response", "returned", "calls"}
	allSections  = append([]string{"schema", "settings", "services", "query"}, stepSections...)
)

// parser collects a file's mistakes.
type parser struct {
	*file
	problems problem.List
}

func (p *parser) fail(line int, hint, format string, args ...any) {
	p.problems = append(p.problems, p.problem(line, hint, format, args...))
}

func parseScript(f *file) (*script, problem.List) {
	p, c := &parser{file: f}, &script{file: f}
	var replies []*reply
	var current *step
	for _, s := range f.sections {
		switch kind, _ := cutWord(strings.TrimSuffix(s.name, "&")); {
		case kind == "query":
			current = p.newStep(s)
			current.replies, replies, c.steps = replies, nil, append(c.steps, current)
		case s.name == "services":
			replies, current = append(replies, p.replies(s)...), nil
		case s.name == "schema":
			p.setOnce(&c.schema, s)
		case s.name == "settings":
			p.setOnce(&c.settings, s)
		case !slices.Contains(stepSections, s.name):
			p.fail(s.line, problem.OddCharacter(s.marker, problem.Choose(s.name, slices.Values(allSections))), "there is no section named %q", s.name)
		case current == nil:
			p.fail(s.line, "Move it beneath its query.", "%s does not follow a query", s.name)
		default:
			p.addTo(current, s)
		}
	}
	switch last := len(c.steps) - 1; {
	case last < 0:
		p.fail(1, `Add a line "-- query --", with no indent, and an operation beneath it.`, "the case has no query")
	case replies != nil:
		p.fail(replies[0].line, "Move the services section above the query that needs it.", "no query follows these replies")
	}
	return c, p.problems
}

func (p *parser) setOnce(into **section, s *section) {
	if *into != nil {
		p.fail(s.line, "Join the two.", "there is a %s section already, on line %d", s.name, (*into).line)
	}
	*into = s
}

func (p *parser) newStep(query *section) *step {
	name, background := strings.CutSuffix(query.name, "&")
	name, times := p.counted(line{number: query.line, text: strings.TrimSpace(name)})
	if name != "query" {
		p.fail(query.line, `Write "query", "query x3" or "query &".`, "there is no section named %q", query.name)
	} else if query.lines() == nil {
		p.fail(query.line, "Write an operation beneath it.", "the query is empty")
	}
	return &step{query: query, times: times, background: background, last: query, sections: map[string]*section{}}
}

func (p *parser) addTo(to *step, s *section) {
	if first := to.sections[s.name]; first == nil || s.name != "result" { // a subscription has a result for each event
		p.setOnce(&first, s)
		to.sections[s.name] = s
	}
	switch to.last = s; s.name {
	case "variables":
		to.variables = p.object(s.lines())
	case "claims":
		to.claims = p.object(s.lines())
	case "headers":
		to.header = p.header(s)
	case "returned":
		to.returned = p.header(s)
	case "response":
		to.response = p.json(s.lines())
	case "result":
		to.results = append(to.results, expectedResult{s, p.result(s)})
	case "calls":
		if to.background {
			p.fail(s.line, "List them under the next query that has no &.", "a query that is left running has no calls of its own")
		}
		for _, l := range s.lines() {
			var count int
			l.text, count = p.counted(l)
			to.calls = append(to.calls, expectedCalls{p.pattern(l), count})
		}
	}
}

var countSuffix = regexp.MustCompile(`^(.*?)\s+[×xX]\s?(\d+)$`)

// counted splits "text ×3" or "text x3". The count is 1 when none is written.
func (p *parser) counted(l line) (string, int) {
	match := countSuffix.FindStringSubmatch(l.text)
	if match == nil {
		return l.text, 1
	}
	count, _ := strconv.Atoi(match[2])
	if count < 1 || count > maxCount {
		p.fail(l.number, "", "a count must be from 1 to %d", maxCount)
	}
	return match[1], count
}

// json returns a value that does not exist when there are no lines.
func (p *parser) json(lines []line) value.Value {
	if lines == nil {
		return value.Value{}
	}
	text := join(lines)
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		at := lines[strings.Count(text[:max(syntax.Offset-1, 0)], "\n")]
		p.fail(at.number, problem.OddCharacter(at.text, "Check the quotes, commas and brackets."), "this is not valid JSON: %v", syntax)
		return value.Value{}
	}
	return value.FromJSON([]byte(text))
}

func (p *parser) object(lines []line) value.Value {
	v := p.json(lines)
	if v.Exists() && v.Kind() != value.Object {
		p.fail(lines[0].number, `Write it as {"name": "value"}.`, "this must be a JSON object")
	}
	return v
}

func (p *parser) header(s *section) http.Header {
	header := http.Header{}
	for _, l := range s.lines() {
		header.Add(p.headerLine(l))
	}
	return header
}

func (p *parser) headerLine(l line) (name, text string) {
	name, text, found := strings.Cut(l.text, ":")
	if name, text = strings.TrimSpace(name), strings.TrimSpace(text); !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(text) {
		p.fail(l.number, problem.OddCharacter(l.text, `Write it as "Name: value".`), "%q is not a header", l.text)
	}
	return name, text
}

// check returns the mistakes that show only beside the project.
func (c *script) check(project gateway.Loaded) problem.List {
	p := &parser{file: c.file}
	services := project.Config.Services
	for _, s := range c.steps {
		var patterns []pattern
		for _, r := range s.replies {
			patterns = append(append(patterns, r.pattern), r.awaited()...)
		}
		for _, calls := range s.calls {
			patterns = append(patterns, calls.pattern)
		}
		for _, named := range patterns {
			if services[named.service] == nil {
				p.fail(named.line, problem.Choose(named.service, maps.Keys(services)), "there is no service %q", named.service)
			}
		}
		if s.claims.Exists() && project.Config.Auth == nil {
			p.fail(s.sections["claims"].line, "Add `auth` to the settings, or remove this section.", "the project reads no tokens, so it would not see these claims")
		}
	}
	return p.problems
}

// cutWord splits a text at its first spaces.
func cutWord(text string) (word, rest string) {
	if words := strings.Fields(text); len(words) > 0 {
		word = words[0]
	}
	return word, strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(text), word))
}
