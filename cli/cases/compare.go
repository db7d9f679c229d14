package cases

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mainstay/mainstay/internal/value"
)

// The methods here report each expectation that differs, and correct it in the file's copy in memory, for an update to save.

var requestID = regexp.MustCompile(`,"requestId":"[^"]*"`)

func (p *play) compare(s *step, got response) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.responses = append(p.responses, got.body)
	if at := s.sections["response"]; at != nil {
		whole := value.NewList(got.payloads)
		if len(got.payloads) == 1 {
			whole = got.payloads[0]
		}
		whole = value.FromJSON([]byte(requestID.ReplaceAllString(whole.String(), "")))
		if p.differs(at, "the response differs", expanded(s.response), expanded(whole), "") {
			at.replace(fitted(whole))
		}
	}
	if s.results != nil || s.sections["response"] == nil {
		p.compareResults(s, got.payloads)
	}
	if at := s.sections["returned"]; at != nil {
		if lines := headerLines(s.returned, got.header); p.differs(at, "the headers differ", headerLines(s.returned, s.returned), lines, "") {
			at.replace(lines)
		}
	}
}

func (p *play) compareResults(s *step, payloads []value.Value) {
	last := s.last
	for i, payload := range payloads {
		got := resultOf(payload)
		if i >= len(s.results) {
			if p.failures == nil { // or else it shows only their effects, and an update would not write it
				p.differs(s.query, "a result is missing here, which --update would write", "", got.format(expanded), messages(payload))
			}
			last = p.file.insertAfter(last, "result", got.format(fitted))
			continue
		}
		want := s.results[i]
		if last = want.section; p.differs(last, "the result differs", want.format(expanded), got.format(expanded), messages(payload)) {
			last.replace(got.format(fitted))
		}
	}
	for _, extra := range s.results[min(len(payloads), len(s.results)):] {
		p.differences = append(p.differences, p.file.problem(extra.line, "", "the response ended before this result"))
		p.file.remove(extra.section)
	}
}

// messages returns what a result leaves out of the errors.
func messages(payload value.Value) string {
	var text strings.Builder
	for _, entry := range payload.Get("errors").Items() {
		fmt.Fprintf(&text, "\n    %s: %s", atPath(entry, entry.Get("extensions").Get("code").Text()), entry.Get("message").Text())
	}
	return text.String()
}

// headerLines writes the headers that are named. One that is absent has no value.
func headerLines(named, header http.Header) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(named)) {
		for line := range strings.SplitSeq(strings.Join(header[name], "\n"), "\n") {
			text.WriteString(strings.TrimSpace(name+": "+line) + "\n")
		}
	}
	return text.String()
}

// compareCalls waits for calls that the response did not wait for.
func (p *play) compareCalls(ctx context.Context, s *step) {
	at := s.sections["calls"]
	if at == nil {
		return
	}
	want, got, total := map[string]int{}, map[string]int{}, 0
	for _, calls := range s.calls {
		want[calls.String()] += calls.count
		total += calls.count
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(p.Patience, 3*time.Second))
	defer cancel()
	for _, call := range p.services.awaitCalls(ctx, func(calls []request) bool { return len(calls) >= total }) {
		if i := closest(s.calls, call); i >= 0 {
			call = s.calls[i].request
		}
		got[call.String()]++
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.differs(at, "the calls differ", callLines(want), callLines(got), "") {
		at.replace(callLines(got))
	}
}

func callLines(counts map[string]int) string {
	var text strings.Builder
	for _, call := range slices.Sorted(maps.Keys(counts)) {
		if text.WriteString(call); counts[call] > 1 {
			fmt.Fprintf(&text, " x%d", counts[call])
		}
		text.WriteByte('\n')
	}
	return text.String()
}

func (p *play) differs(at *section, message, want, got, notes string) bool {
	if want != got {
		p.differences = append(p.differences, p.file.problem(at.line, difference(want, got)+notes, "%s", message))
	}
	return want != got
}
