package cases

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mainstay/mainstay/internal/problem"
)

// reply is what a service does with a request: some instructions, and then an ending.
type reply struct {
	pattern
	// down is set for "SERVICE down", whose pattern names only the service.
	down         bool
	instructions []instruction
	ending       ending
}

// instruction is one line of a reply. Its verb says which other fields are set.
type instruction struct {
	verb       string
	line       int
	name, text string
	delay      time.Duration
	awaited    expectedCalls
}

// ending is a reply's last instruction. Its verb is "" after a stream's last event.
type ending struct {
	verb   string
	line   int
	status int
	// code is that of an error, and text its message or else the body.
	code, text string
}

// The verbs of a reply. All but the first two are written as they are here.
const (
	doStatus     = "status"
	doExpectBody = "expect body"
	doExpect     = "expect"
	doAwait      = "await"
	doDelay      = "delay"
	doHeader     = "header"
	doEvent      = "event"
	doError      = "error"
	doHang       = "hang"
	doReset      = "reset"
	doCut        = "cut"
	doEndless    = "endless"
)

var replyVerbs = []string{doExpect, doAwait, doDelay, doHeader, doEvent, doError, doHang, doReset, doCut, doEndless}

// replies reads a services section.
func (p *parser) replies(s *section) (all []*reply) {
	for lines := s.lines(); len(lines) > 0; {
		first, end := lines[0], 1
		for end < len(lines) && lines[end].indented {
			end++
		}
		if first.indented {
			p.fail(first.number, "Start a request's line with no indent.", "this indented line follows no request")
		} else {
			all = append(all, p.reply(first, lines[1:end]))
		}
		lines = lines[end:]
	}
	return all
}

func (p *parser) reply(request line, body []line) *reply {
	if service, rest := cutWord(request.text); strings.EqualFold(rest, "down") {
		if len(body) > 0 {
			p.fail(body[0].number, "Remove it.", "a service that is down has no reply")
		}
		r := &reply{down: true}
		r.service, r.line = service, request.number
		return r
	}
	before := len(p.problems)
	r := &reply{pattern: p.pattern(request)}
	for i, l := range body {
		if r.ending = p.ending(r, l, body[i+1:]); r.ending.verb != "" {
			return r
		}
		r.instructions = append(r.instructions, p.instruction(l))
	}
	if len(p.problems) == before && !r.hasEvents() {
		p.fail(request.number, `Add an indented line with a status and a body, as in 200 {"id": 1}.`, "%s has no reply", r.pattern)
	}
	return r
}

// ending returns the zero value for a line that does not end its reply.
func (p *parser) ending(r *reply, l line, following []line) ending {
	word, rest := cutWord(l.text)
	e := ending{verb: strings.ToLower(word), line: l.number, text: rest}
	var err error
	if e.status, err = strconv.Atoi(word); err == nil {
		body := append([]line{{number: l.number, text: rest}}, following...)
		switch e.verb, e.text = doStatus, join(body); {
		case e.status < 200 || e.status > 999:
			p.fail(l.number, "", "%d is not the status of a reply", e.status)
		case r.hasEvents():
			p.fail(l.number, "Remove it: a stream ends after its last event.", "a status cannot follow an event")
		case e.status == 200 && slices.Contains(otherVerbs, r.verb):
			p.json(body)
		}
		return e
	}
	switch e.verb {
	case doError:
		if e.code, e.text = cutWord(rest); !slices.Contains(otherVerbs, r.verb) {
			p.fail(l.number, "Write a status, such as 404.", "error is only for %s", strings.Join(otherVerbs, ", "))
		} else if _, known := grpcCode(e.code); e.code == "" || r.verb == verbGRPC && !known {
			p.fail(l.number, "Write it as in: error NOT_FOUND no such product", "%q is not an error's code", e.code)
		}
	case doHang, doReset, doCut, doEndless:
	default:
		return ending{}
	}
	if len(following) > 0 {
		p.fail(following[0].number, "Move it up.", "nothing can follow %s", e.verb)
	}
	return e
}

func (p *parser) instruction(l line) instruction {
	verb, rest := cutWord(l.text)
	in := instruction{verb: strings.ToLower(verb), line: l.number}
	switch l.text = rest; in.verb {
	case doExpect, doHeader:
		if word, body := cutWord(rest); in.verb == doExpect && strings.EqualFold(word, "body") {
			in.verb, in.text = doExpectBody, body
		} else {
			in.name, in.text = p.headerLine(l)
		}
	case doAwait:
		l.text, in.awaited.count = p.counted(l)
		in.awaited.pattern = p.pattern(l)
	case doDelay:
		var err error
		if in.delay, err = time.ParseDuration(rest); err != nil || in.delay < 0 {
			p.fail(l.number, "Write a number and a unit, such as 200ms.", "%q is not a duration", rest)
		}
	case doEvent:
		in.text = p.json([]line{l}).String()
	default:
		hint := problem.DidYouMean(verb, slices.Values(replyVerbs), "Write a status and a body, or one of: "+strings.Join(replyVerbs, ", ")+".")
		p.fail(l.number, problem.OddCharacter(verb, hint), "%q is not an instruction", verb)
	}
	return in
}

func (r *reply) hasEvents() bool {
	return slices.ContainsFunc(r.instructions, func(in instruction) bool { return in.verb == doEvent })
}

func (r *reply) awaited() (patterns []pattern) {
	for _, in := range r.instructions {
		if in.verb == doAwait {
			patterns = append(patterns, in.awaited.pattern)
		}
	}
	return patterns
}
