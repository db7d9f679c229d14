package jsonplaceholder_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
)

func TestHundredPostsTakeThreeCalls(t *testing.T) {
	tables := map[string][]map[string]any{}
	for i := range 500 {
		tables["/comments"] = append(tables["/comments"], map[string]any{"postId": i % 100, "name": fmt.Sprint("on ", i%100)})
		if i < 100 {
			tables["/posts"] = append(tables["/posts"], map[string]any{"id": i, "userId": i % 10, "title": "post"})
		}
		if i < 10 {
			tables["/users"] = append(tables["/users"], map[string]any{"id": i, "name": fmt.Sprint("user ", i)})
		}
	}
	var calls atomic.Int32
	blog := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		rows := slices.Clone(tables[r.URL.Path])
		for column, wanted := range r.URL.Query() {
			rows = slices.DeleteFunc(rows, func(row map[string]any) bool { return !slices.Contains(wanted, fmt.Sprint(row[column])) })
		}
		_ = json.NewEncoder(w).Encode(rows)
	}))
	defer blog.Close()
	t.Setenv("BLOG_URL", blog.URL)

	files := map[string]string{}
	for _, name := range []string{"mainstay.yaml", "schema.graphqls", "posts.graphql"} {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		files[name] = string(text)
	}
	files["mainstay.yaml"] += "    timeout: 20s\ndeadline: 20s\n" // for a busy machine
	posts := gatewaytest.Start(t, files).Query(files["posts.graphql"]).JSON.Get("data").Get("posts")

	if posts.Len() != 100 || calls.Load() != 3 {
		t.Fatalf("%d posts took %d calls", posts.Len(), calls.Load())
	}
	for i, post := range posts.Items() {
		comments := post.Get("comments")
		if post.Get("author").Get("name").Text() != fmt.Sprint("user ", i%10) ||
			comments.Len() != 5 || comments.Index(4).Get("subject").Text() != fmt.Sprint("on ", i) {
			t.Errorf("post %d is %s", i, post)
		}
	}
}
