package docs_test

import (
	"strings"
	"testing"
)

func TestExamplesLoad(t *testing.T) {
	forEachPage(t, func(t *testing.T, _ string, p page) {
		for _, err := range checkExamples(t, p) {
			t.Error(err)
		}
	})
}

func TestBrokenExamplesAreFound(t *testing.T) {
	const query = "```graphql\ntype Query { a: Int! @http(service: \"s\", get: \"/a\") }\n```\n"
	for markdown, want := range map[string]string{
		"```\nlisten: 1\n```":    "language",
		"```yml\nlisten: 1\n```": "language",
		"```yaml\nlisen: 1\n```": "lisen",
		"```yaml\nservices: {s: {url: \"http://s\", select: \"(\"}}\n```": "select",
		"```graphql\na: Int @core\n```":                                   "Unexpected",
		"```graphql\ntype A { b: Missing }\n```":                          "Missing",
		strings.Replace(query, "get:", "fetch:", 1):                       "fetch",
		strings.Replace(query, "Int!", "Int", 1):                          "non-core",
		query + "```graphql\n{ missing }\n```":                            "missing",
		"```graphql\n{ a }\n```":                                          "no schema",
	} {
		errs := checkExamples(t, parsePage([]byte(markdown)))
		if len(errs) != 1 || !strings.Contains(errs[0].Error(), want) {
			t.Errorf("%s\ngave %v, want one error with %q", markdown, errs, want)
		}
	}
}
