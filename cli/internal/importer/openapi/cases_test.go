package openapi_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/mainstay/mainstay/cli/internal/importer"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/importertest"
	"github.com/mainstay/mainstay/cli/internal/importer/openapi"
	"github.com/mainstay/mainstay/cli/internal/importer/openapi/internal/spec"
)

// Each case file holds api.yaml, any files that it refers to, and up to three sections.
//
//	output   lines that the project or the list of variables must have, or after "!" must lack
//	env      NAME=value lines
//	calls    paragraphs of: a query; "> " the request; "< " a status and a body; "= " the data, or "! " the errors
func TestCases(t *testing.T) {
	paths, _ := filepath.Glob("testdata/cases/*.txtar")
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			sections := map[string]string{}
			for _, file := range archive.Files {
				sections[file.Name] = strings.TrimSpace(string(file.Data))
			}
			opts := openapi.Options{File: filepath.Join(importertest.Write(t, sections), "api.yaml"), Options: importer.Options{Service: "api"}}
			result, files := run(t, opts)
			importertest.Contains(t, fmt.Sprint(files["api.graphqls"], files["mainstay.yaml"], result.Variables), strings.Split(sections["output"], "\n")...)

			var current atomic.Pointer[exchange]
			service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { current.Load().serve(t, w, r) }))
			defer service.Close()
			env := map[string]string{"API_URL": service.URL}
			for line := range strings.FieldsSeq(sections["env"]) {
				name, text, _ := strings.Cut(line, "=")
				env[name] = text
			}
			g := importertest.Serve(t, files, env)
			for paragraph := range strings.SplitSeq(sections["calls"], "\n\n") {
				e := parseExchange(paragraph)
				current.Store(e)
				if response := g.Query(e.query); response.Errors() != e.errors || e.data != "" && response.Data() != e.data {
					t.Errorf("%s\n got %s", paragraph, response.Body)
				}
			}
		})
	}
}

type exchange struct{ query, request, reply, data, errors string }

func parseExchange(paragraph string) *exchange {
	e := &exchange{reply: "200 {}"}
	for line := range strings.SplitSeq(paragraph, "\n") {
		if part := map[string]*string{"> ": &e.request, "< ": &e.reply, "= ": &e.data, "! ": &e.errors}[line[:min(2, len(line))]]; part != nil {
			*part = line[2:]
		} else {
			e.query += line
		}
	}
	return e
}

// serve checks a request, if the case gives one, and answers it. A body that is not JSON or a form is shown with its type.
func (e *exchange) serve(t *testing.T, w http.ResponseWriter, r *http.Request) {
	got := r.Method + " " + strings.NewReplacer("%5B", "[", "%5D", "]").Replace(r.RequestURI)
	if parts, err := r.MultipartReader(); err == nil {
		for part, err := parts.NextPart(); err == nil; part, err = parts.NextPart() {
			content, _ := io.ReadAll(part)
			got += fmt.Sprintf(" %s(%s)=%s", part.FormName(), strings.TrimSpace(part.FileName()+" "+part.Header.Get("Content-Type")), content)
		}
	} else if body, _ := io.ReadAll(r.Body); len(body) > 0 {
		if mediaType := r.Header.Get("Content-Type"); mediaType != "application/json" && mediaType != spec.FormType {
			got += " (" + mediaType + ")"
		}
		got += " " + string(body)
	}
	if e.request != "" && got != e.request {
		t.Errorf("%s\n sent %s\n want %s", e.query, got, e.request)
	}
	status, body, _ := strings.Cut(e.reply, " ")
	code, _ := strconv.Atoi(status)
	w.WriteHeader(code)
	_, _ = io.WriteString(w, body)
}
