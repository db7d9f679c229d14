package route_test

import (
	"errors"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/route"
	"github.com/mainstay/mainstay/internal/value"
)

func parse(t testing.TB, source string) *route.Template {
	t.Helper()
	template, err := route.Parse(source, expr.Args)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return template
}

func TestFill(t *testing.T) {
	for _, c := range []struct {
		template, dot, want string
		err                 error
	}{
		{"/", `null`, "/", nil},
		{"/a/{.}/", `"x/y?z#%é +;"`, "/a/x%2Fy%3Fz%23%25%C3%A9%20%2B%3B/", nil},
		{"/a/{.}", `12345678901234567890`, "/a/12345678901234567890", nil},
		{"/a/{.}", `[1,"b,c"]`, "/a/1,b%2Cc", nil},
		{"/a/{.}", `""`, "", route.ErrSegment},
		{"/a/{.}", `".."`, "", route.ErrSegment},
		{"/a/{.}{.}", `"."`, "", route.ErrSegment},
		{"/a/{.}", `null`, "", route.ErrNull},
		{"/a/{.}", `{}`, "", route.ErrKind},
		{"/f/{+.}", `"a b/c.txt"`, "/f/a%20b/c.txt", nil},
		{"/f/{+.}", `["a","b"]`, "/f/a/b", nil},
		{"/f/{+.}", `"a/../b"`, "", route.ErrSegment},
		{"/{+.}", `"/elsewhere"`, "", route.ErrSegment},
		{"/?a={.[0]}&b={.[1]}&c={.[2]}", `[0,false,""]`, "/?a=0&b=false&c=", nil},
		{"/?a?={.[0]}&b?={.[1]}&c?={.[2]}", `[0,false,""]`, "/?a=0&b=false&c=", nil},
		{"/?a?={.a}&b?={.b}&c=1", `{"b":[]}`, "/?c=1", nil},
		{"/x?a?={.}", `null`, "/x", nil},
		{"/?a={.}", `null`, "", route.ErrNull},
		{"/?a={.}", `[]`, "", route.ErrEmpty},
		{"/?a?={.}", `[null]`, "", route.ErrEmpty},
		{"/?id=eq.{.}!&flag", `[1,null,"&"]`, "/?id=eq.1!&id=eq.%26!&flag", nil},
		{"/?f={*.}&b=1", `{"a&":[1,null,{"c":"="}]}`, "/?f%5Ba%26%5D%5B0%5D=1&f%5Ba%26%5D%5B2%5D%5Bc%5D=%3D&b=1", nil},
		{"/?f={*.}", `5`, "/?f=5", nil},
		{"/?f?={*.}", `{"a":[]}`, "/", nil},
		{"/?f={*.}", `{"a":null}`, "", route.ErrNull},
		{"/?f={*.}", `{"` + strings.Repeat("k", 2000) + `":[` + strings.Repeat("1,", 2000) + `1]}`, "", route.ErrTooLong},
		{"/?r={.[0]}-{.[1]}", `[1,2]`, "/?r=1-2", nil},
		{`/?q={{a: "}&"}.a}`, `null`, "/?q=%7D%26", nil},
		{"/café bar?filter[a]=%2F", `null`, "/caf%C3%A9%20bar?filter%5Ba%5D=%2F", nil},
	} {
		got, err := parse(t, c.template).Fill(nil, value.FromJSON([]byte(c.dot)), &expr.Env{})
		if string(got) != c.want || (err == nil) != (c.err == nil) || err != nil && !errors.Is(err, c.err) {
			t.Errorf("%s with %s: got %q, %v; want %q, %v", c.template, c.dot, got, err, c.want, c.err)
		}
	}
}

func TestParseNamesTheMistake(t *testing.T) {
	for source, want := range map[string]string{
		"items": "starts with", "//host/a": "starts with", "http://host/a": "starts with", "/a/{.id": `no "}"`, "/a}": `no "{"`,
		"/{}": "empty", "/{.a |}": "in {.a |}", "/{$keys}": "$keys", "/a#b": "fragment", "/100%": "hex", "/a/%2e./b": "segment",
		"/?{.a}=1": "name", "/?=1": "no name", "/?a?=1": "optional", "/?a={+.b}": "path",
		"/{*.a}": "whole value", "/?a=x{*.b}": "whole value", "/?a={*.b}x": "whole value",
	} {
		if _, err := route.Parse(source, expr.Args); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}

// FuzzFill checks that net/url reads back exactly the values, and the route as written.
func FuzzFill(f *testing.F) {
	f.Add("a/b?c#d", "x/y z", "&admin=1")
	f.Add("..", "a/../b", "%00\r\n")
	template := parse(f, "/users/{.[0]}/files/{+.[1]}?q={.[2]}&all={.}")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		dot := value.NewList([]value.Value{value.NewString(a), value.NewString(b), value.NewString(c)})
		want := append([]string{"users", a, "files"}, strings.Split(b, "/")...)
		unsafe := slices.ContainsFunc(want, func(s string) bool { return s == "" || s == "." || s == ".." })
		filled, refusal := template.Fill(nil, dot, &expr.Env{})
		if unsafe != (refusal != nil) {
			t.Fatalf("segments %q: %v", want, refusal)
		} else if unsafe {
			return
		}
		u, err := url.Parse("http://service" + string(filled))
		if err != nil || u.Host != "service" || u.RequestURI() != string(filled) {
			t.Fatalf("%s reads as %v, %v", filled, u, err)
		}
		segments := strings.Split(u.EscapedPath(), "/")[1:]
		for i := range segments {
			segments[i], _ = url.PathUnescape(segments[i])
		}
		if !slices.Equal(segments, want) || !reflect.DeepEqual(u.Query(), url.Values{"q": {c}, "all": {a, b, c}}) {
			t.Fatalf("%s reads as %q and %q", filled, segments, u.Query())
		}
	})
}

// FuzzParse checks that any template that is accepted makes a URL that net/url takes as it is.
func FuzzParse(f *testing.F) {
	f.Add("/a/{.}/b?c={.}&d?={null}")
	f.Add("/é [x]?a=%20")
	f.Fuzz(func(t *testing.T, source string) {
		template, err := route.Parse(source, 0)
		if err != nil || slices.ContainsFunc(template.Holes(), func(h *route.Hole) bool { return len(h.Expr.String()) > 6 }) {
			return // a longer expression may run for long
		}
		if filled, refusal := template.Fill(nil, value.NewString("a b"), &expr.Env{}); refusal == nil {
			if u, err := url.Parse("http://service" + string(filled)); err != nil || u.Host != "service" || u.RequestURI() != string(filled) {
				t.Fatalf("%s reads as %v, %v", filled, u, err)
			}
		}
	})
}
