package batch

import (
	"testing"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
)

func TestSaysThereIsMore(t *testing.T) {
	check := func(source, members, want string) {
		t.Helper()
		selector, err := expr.Compile(source, 0)
		if err != nil {
			t.Fatal(err)
		}
		body := value.FromJSON([]byte(`{"rows": [{"id": 1, "next": 2}, {"id": 2}], ` + members + `}`))
		rows, _ := selector.Eval(body, expr.Env{})
		if got := saysThereIsMore(body, rows, selector); got != want {
			t.Errorf("%s of %s: got %q, want %q", source, members, got, want)
		}
	}
	for members, want := range map[string]string{
		`"has_more": true`:                                  "has_more",
		`"pageInfo": {"hasNextPage": true}`:                 "hasNextPage",
		`"IsTruncated": true`:                               "IsTruncated",
		`"last": false`:                                     "last",
		`"next": "/rows?page=2"`:                            "next",
		`"nextPageToken": "x"`:                              "nextPageToken",
		`"@odata.nextLink": "/x"`:                           "@odata.nextLink",
		`"_links": {"next": {"href": "/x"}}`:                "next",
		`"response_metadata": {"next_cursor": "x"}`:         "next_cursor",
		`"meta": {"pagination": {"total_pages": 2}}`:        "total_pages",
		`"meta": {"current_page": 1, "last_page": 3}`:       "last_page",
		`"total_count": 3, "incomplete_results": false`:     "total_count",
		`"total": 3, "limit": 2`:                            "total",
		`"paging": {"total": 3}`:                            "total",
		`"has_more": false, "next_cursor": "x"`:             "",
		`"next": null, "next_page": 0, "nextPageToken": ""`: "",
		`"last": true, "totalPages": 1, "totalElements": 2`: "",
		`"last": "2020-01-01", "more": "/about"`:            "",
		`"total": 4900`:                                     "",
		`"owner": {"has_more": true}`:                       "",
	} {
		check(".rows", members, want)
	}
	check(".data.list", `"data": {"list": [], "hasMore": true}`, "hasMore")
	check(".rows | map(select(.id == 1))", `"total_count": 2`, "")
	check(".rows | map(select(.id == 1))", `"has_more": true`, "has_more")
}
