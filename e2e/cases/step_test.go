package cases

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/tools/txtar"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
)

const signingKey = "a-key-that-signs-only-the-cases-tokens"

// step is one query, and what must come of it.
type step struct {
	t          *testing.T
	number     int
	query      string
	times      int
	background bool
	sections   map[string]string
}

// readStep reads a query and its sections, and returns the sections after them.
func readStep(t *testing.T, number int, sections []txtar.File) (*step, []txtar.File) {
	name, times := counted(sections[0].Name)
	if name != "query" && name != "query &" {
		t.Fatalf("a section named %q cannot stand here", name)
	}
	s := &step{t: t, number: number, query: string(sections[0].Data), times: times, background: name != "query", sections: map[string]string{}}
	own := []string{"variables", "headers", "claims", "result", "response", "returned", "calls"}
	for sections = sections[1:]; len(sections) > 0 && slices.Contains(own, sections[0].Name); sections = sections[1:] {
		s.sections[sections[0].Name] = string(sections[0].Data)
	}
	if s.sections["result"] == "" && s.sections["response"] == "" {
		t.Fatalf("query %d has neither a result nor a response", number)
	}
	return s, sections
}

func (s *step) errorf(format string, args ...any) {
	s.t.Errorf("query %d: %s\n%s", s.number, strings.TrimSpace(s.query), fmt.Sprintf(format, args...))
}

var requestID = regexp.MustCompile(`,"requestId":"[^"]*"`)

func (s *step) run(gw *gatewaytest.Gateway, services *mocks) {
	var response gatewaytest.Response
	for range s.times {
		response = gw.Do(gatewaytest.Request{Query: s.query, Variables: json.RawMessage(s.sections["variables"]), Header: s.header()})
	}
	if text, ok := s.sections["result"]; ok {
		s.compareResult(text, response)
	}
	if text, ok := s.sections["response"]; ok {
		s.compare("response", s.compact(requestID.ReplaceAllString(response.Body, "")), s.compact(text))
	}
	for name, want := range parseHeader(s.sections["returned"]) {
		s.compare(name, strings.Join(response.Header[name], "\n"), strings.Join(want, "\n"))
	}
	for _, url := range services.urls {
		if strings.Contains(response.Body, strings.TrimPrefix(url, "http://")) || strings.Contains(response.Body, "PRIVATE") {
			s.errorf("the response tells of a service: %s", response.Body)
		}
	}
}

func (s *step) compareResult(text string, response gatewaytest.Response) {
	var data, errs, degraded []string
	for _, line := range lines(text) {
		if entry, ok := strings.CutPrefix(line, "error: "); ok {
			errs = append(errs, entry)
		} else if entry, ok := strings.CutPrefix(line, "degraded: "); ok {
			degraded = append(degraded, entry)
		} else {
			data = append(data, line)
		}
	}
	s.compare("data", response.Data(), s.compact(strings.Join(data, "\n")))
	s.compare("errors", strings.TrimSpace(response.Errors()), strings.Join(errs, ", "))
	s.compare("degraded", response.Degraded(), strings.Join(degraded, ", "))
}

func (s *step) compare(what, got, want string) {
	if got != want {
		s.errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}

func (s *step) compact(text string) string {
	var out bytes.Buffer
	if err := json.Compact(&out, []byte(text)); err != nil {
		s.errorf("%v in %s", err, text)
	}
	return out.String()
}

func (s *step) header() http.Header {
	header := parseHeader(s.sections["headers"])
	if text, ok := s.sections["claims"]; ok {
		claims := jwt.MapClaims{"iss": "cases", "aud": "cases", "exp": time.Now().Add(time.Hour).Unix()}
		if err := json.Unmarshal([]byte(text), &claims); err != nil {
			s.errorf("claims: %v", err)
		}
		token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(signingKey))
		if err != nil {
			s.errorf("claims: %v", err)
		}
		header.Set("Authorization", "Bearer "+token)
	}
	return header
}

func parseHeader(text string) http.Header {
	header := http.Header{}
	for _, line := range lines(text) {
		name, v, _ := strings.Cut(line, ": ")
		header.Add(name, v)
	}
	return header
}
