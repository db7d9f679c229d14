package server

import (
	"bytes"
	"cmp"
	"encoding/json"
	"mime"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/internal/config"
)

// decoded is a request in a form that can be compared.
type decoded struct {
	Query, OperationName, DocumentID string
	Variables, Extensions            map[string]any
}

func decodeOurs(r *http.Request) (decoded, bool) {
	h := &handler{Project: Project{Config: &config.Config{Limits: config.DefaultLimits()}}, pool: budget.NewPool(1 << 30)}
	params, wrong := (&exchange{handler: h, r: r}).readParams()
	if wrong != nil {
		return decoded{}, false
	}
	req, wrong := decodeRequest(params)
	if wrong != nil {
		return decoded{}, false
	}
	variables, _ := req.Variables.Any().(map[string]any)
	extensions, _ := req.Extensions.Any().(map[string]any)
	return decoded{req.Query, req.OperationName, req.documentID, variables, extensions}, true
}

// decodeStandard reads into a map, because a struct would match names in any letter case.
func decodeStandard(body []byte) (decoded, bool) {
	var params map[string]any
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	ok := utf8.Valid(body) && json.Valid(body) && decoder.Decode(&params) == nil
	d := decoded{
		Query:         member[string](params, "query", &ok),
		OperationName: member[string](params, "operationName", &ok),
		Variables:     member[map[string]any](params, "variables", &ok),
		Extensions:    member[map[string]any](params, "extensions", &ok),
	}
	hash := member[string](member[map[string]any](d.Extensions, "persistedQuery", &ok), "sha256Hash", &ok)
	d.DocumentID = cmp.Or(hash, member[string](params, "documentId", &ok), member[string](params, "doc_id", &ok))
	if !ok || d.Query == "" && d.DocumentID == "" {
		return decoded{}, false
	}
	return d, true
}

func member[T any](object map[string]any, name string, ok *bool) T {
	v, is := object[name].(T)
	*ok = *ok && (is || object[name] == nil)
	return v
}

// FuzzRequest checks a POST against encoding/json, and a GET against the same POST.
func FuzzRequest(f *testing.F) {
	for _, seed := range []string{
		`{"query":"{a}"}`,
		`{"query":"{a}","query":"{b}","Query":1,"operationName":null}`,
		`{"qu\u0065ry":"\ud83d\ude00\ud800 a+b&c=%;","variables":{"n":12345678901234567890,"l":[1e999,{}]}}`,
		`{"extensions":{"persistedQuery":{"version":1,"sha256Hash":"ab"}},"doc_id":"x"}`,
		`{"documentId":"x","variables":[]}`,
		`{"query":"{a}"} {}`, `[]`, `null`, "", "{\"query\":\"\xff\"}", "\uFEFF{\"query\":\"{a}\"}",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		if len(body) > 2000 {
			t.Skip("the parsers' limits on depth differ")
		}
		post := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body))
		post.Header.Set("Content-Type", mediaJSON)
		got, ok := decodeOurs(post)
		want, wantOK := decodeStandard(bytes.TrimPrefix(body, []byte("\uFEFF")))
		if ok != wantOK || !reflect.DeepEqual(got, want) {
			t.Fatalf("POST: got %+v, %v; want %+v, %v", got, ok, want, wantOK)
		}

		variables, _ := json.Marshal(want.Variables)
		extensions, _ := json.Marshal(want.Extensions)
		got, _ = decodeOurs(httptest.NewRequest(http.MethodGet, "/?"+url.Values{
			"query": {want.Query}, "operationName": {want.OperationName}, "documentId": {want.DocumentID},
			"variables": {string(variables)}, "extensions": {string(extensions)},
		}.Encode(), nil))
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("GET: got %+v, want %+v", got, want)
		}
	})
}

// FuzzAccept checks that a header means the same once the mime package has parsed and rewritten it.
func FuzzAccept(f *testing.F) {
	for header := range acceptCases {
		f.Add(header)
	}
	f.Fuzz(func(t *testing.T, header string) {
		got := parseAccept([]string{header})
		var rewritten []string
		for item := range strings.SplitSeq(header, ",") {
			media, params, err := mime.ParseMediaType(item)
			// Escapes, continuations and delimiters in quotes occur in no parameter that is read.
			exotic := strings.ContainsFunc(item, func(r rune) bool { return r > '~' || r == '\\' })
			for name, text := range params {
				exotic = exotic || strings.Contains(text, ";") || !strings.Contains(strings.ToLower(item), name+"=")
			}
			if _, tail, _ := strings.Cut(item, ";"); err != nil || exotic || strings.ContainsFunc(tail, func(r rune) bool { return r == '*' || r < ' ' }) {
				return
			}
			rewritten = append(rewritten, mime.FormatMediaType(media, params))
		}
		if want := parseAccept(rewritten); got != want {
			t.Fatalf("got %+v, but %+v for %q", got, want, rewritten)
		}
	})
}

var acceptCases = map[string]accept{
	"":                                   {jsonType: mediaJSON},
	"*/*":                                {jsonType: mediaJSON},
	"text/html":                          {},
	"application/json;q=0":               {},
	"*/*, " + mediaGraphQL:               {jsonType: mediaGraphQL},
	mediaJSON + ", " + mediaGraphQL:      {jsonType: mediaJSON},
	mediaJSON + ";q=0.9," + mediaGraphQL: {jsonType: mediaGraphQL},
	"application/json, multipart/mixed":  {jsonType: mediaJSON, multipart: graph.Incremental2022},
	`Multipart/Mixed; IncrementalSpec="v0.2", multipart/mixed;deferSpec=20220824`: {multipart: graph.IncrementalV02},
	"multipart/mixed;incrementalSpec=v9,application/json":                         {jsonType: mediaJSON},
	"multipart/mixed;boundary=graphql;subscriptionSpec=1.0,application/json":      {jsonType: mediaJSON, apollo: true},
	"text/event-stream;incrementalSpec=v0.2":                                      {events: graph.IncrementalV02},
}

func TestAccept(t *testing.T) {
	for header, want := range acceptCases {
		if got := parseAccept([]string{header}); got != want {
			t.Errorf("%q: got %+v, want %+v", header, got, want)
		}
	}
}
