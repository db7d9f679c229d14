package connection_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/internal/protoserve"
	"github.com/mainstay/mainstay/internal/value"
)

// styles gives a field for each way of paging. All of them list the rows of one [shelf].
var styles = map[string]string{
	"number":        `@http(service: "s", get: "/number?owner={$args.owner}&page={$page.number}&limit={$page.size}", select: ".rows") @connection(size: 7)`,
	"numberAndLink": `@http(service: "s", get: "/number?owner={$args.owner}&page={$page.number}&limit={$page.size}", select: ".rows") @connection(size: 7, next: "$response.links.next")`,
	"offset":        `@http(service: "s", get: "/offset?owner={$args.owner}&offset={$page.offset}&limit={$page.size}", select: ".rows") @connection(size: 7)`,
	"total":         `@http(service: "s", get: "/offset?owner={$args.owner}&offset={$page.offset}&limit={$page.size}", select: ".rows") @connection(size: 7, total: "$response.headers[\"x-total\"]")`,
	"token":         `@http(service: "s", get: "/token?owner={$args.owner}&at?={$page.token}&limit={$page.size}", select: ".rows") @connection(size: 7, next: ".token")`,
	"tokenInLink":   `@http(service: "s", get: "/token?owner={$args.owner}&at?={$page.token}&limit={$page.size}", select: ".rows") @connection(size: 7, next: "$response.links.next")`,
	"link":          `@http(service: "s", get: "/number?owner={$args.owner}&limit={$page.size}", select: ".rows") @connection(size: 7, next: "$response.links.next")`,
	"echoingLink":   `@http(service: "s", get: "/echo?owner={$args.owner}&limit={$page.size}", select: ".rows") @connection(size: 7, next: "$response.links.next")`,
	"opaqueLink":    `@http(service: "s", get: "/token?owner={$args.owner}&limit={$page.size}", select: ".rows") @connection(size: 7, next: "$response.links.next")`,
	"whole":         `@http(service: "s", get: "/whole?owner={$args.owner}", select: ".rows") @connection(next: "null")`,
	"grpc":          `@grpc(service: "g", method: "Shelf/List", body: "{owner: $args.owner, pageSize: $page.size, pageToken: $page.token}", select: ".rows") @connection(size: 7, next: ".nextPageToken")`,
}

const types = `
type Rows { edges: [Edge!]!, nodes: [Row!]!, pageInfo: PageInfo!, totalCount: Int }
type Edge { cursor: String!, node: Row! }
type PageInfo { hasNextPage: Boolean!, hasPreviousPage: Boolean!, startCursor: String, endCursor: String }
type Row { id: Int! }`

const shelfProto = `syntax = "proto3";
service Shelf { rpc List(Ask) returns (Page); }
message Ask { string owner = 1; int32 page_size = 2; string page_token = 3; }
message Page { repeated Row rows = 1; string next_page_token = 2; }
message Row { int32 id = 1; }`

// shelf is a service. The owner "25/3" has the rows 0 to 24, and gets at most 3 in a page.
type shelf struct {
	settings string
	mu       sync.Mutex
	requests []string
}

func startShelf(t *testing.T) *shelf {
	s := &shelf{}
	rest := httptest.NewServer(s)
	t.Cleanup(rest.Close)
	rpc, err := protoserve.New(shelfProto, map[string]protoserve.Handler{"List": func(_ context.Context, ask value.Value, send func(string) error) error {
		size, _ := strconv.Atoi(ask.Get("pageSize").Text())
		rows, next := page(ask.Get("owner").Text(), size, func(int) int { return untoken(ask.Get("pageToken").Text()) })
		return send(fmt.Sprintf(`{"rows": %s, "nextPageToken": %q}`, rows, token(next)))
	}})
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = rpc.Serve(listener) }()
	t.Cleanup(rpc.Stop)
	s.settings = fmt.Sprintf("deadline: 20s\nservices: {s: {url: %q, timeout: 20s}, g: {url: \"http://%s\", timeout: 20s}}", rest.URL, listener.Addr())
	return s
}

func (s *shelf) gateway(t *testing.T) *gatewaytest.Gateway {
	schema := types + "\ntype Query {"
	for name, directives := range styles {
		schema += "\n" + name + "(owner: String!, first: Int, after: String): Rows! " + directives
	}
	return gatewaytest.Start(t, map[string]string{"mainstay.yaml": s.settings, "schema.graphqls": schema + "}"})
}

// take returns the REST requests since the last time.
func (s *shelf) take() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return requests
}

// page returns the rows from start(size), and where the next page begins, or 0.
func page(owner string, size int, start func(size int) int) (rows string, next int) {
	var total, most int
	_, _ = fmt.Sscanf(owner, "%d/%d", &total, &most)
	size = min(size, most)
	var all []string
	for id := start(size); id < min(total, start(size)+size); id++ {
		all = append(all, fmt.Sprintf(`{"id":%d}`, id))
	}
	if next = start(size) + size; next >= total {
		next = 0
	}
	return "[" + strings.Join(all, ",") + "]", next
}

func token(offset int) string {
	if offset == 0 {
		return ""
	}
	return "/+&" + strconv.Itoa(offset)
}

func untoken(text string) int {
	offset, _ := strconv.Atoi(strings.TrimPrefix(text, "/+&"))
	return offset
}

func (s *shelf) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, r.RequestURI)
	s.mu.Unlock()
	query := r.URL.Query()
	number := func(name string) int { n, _ := strconv.Atoi(query.Get(name)); return n }
	owner := query.Get("owner")
	total, _, _ := strings.Cut(owner, "/")
	if r.URL.Path == "/whole" {
		owner = total + "/1000"
	}
	rows, next := page(owner, cmp.Or(number("limit"), 1000), func(size int) int {
		return max(number("page")-1, 0)*size + number("offset") + untoken(query.Get("at"))
	})
	switch r.URL.Path {
	case "/token":
		query.Set("at", token(next))
	case "/echo":
		query.Set("sort", "id")
		fallthrough
	default:
		query.Set("page", strconv.Itoa(max(number("page"), 1)+1))
	}
	if next > 0 {
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, r.Host, r.URL.Path, query.Encode()))
	}
	w.Header().Set("X-Total", total)
	fmt.Fprintf(w, `{"rows": %s, "token": %q}`, rows, token(next))
}

// ask returns one connection, as the member "list" of the data.
func ask(gw *gatewaytest.Gateway, style, owner string, first int, after string) gatewaytest.Response {
	variables, _ := json.Marshal(map[string]string{"owner": owner, "after": after})
	return gw.Do(gatewaytest.Request{Variables: variables, Query: fmt.Sprintf(`query($owner: String!, $after: String) {
		list: %s(owner: $owner, first: %d, after: $after) {
			edges {cursor node {id}} nodes {id} totalCount pageInfo {hasNextPage hasPreviousPage startCursor endCursor}
		}}`, style, first)})
}

func endCursor(response gatewaytest.Response) string {
	return response.JSON.Get("data").Get("list").Get("pageInfo").Get("endCursor").Text()
}
