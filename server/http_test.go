package server_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"

	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/internal/value"
)

const graphqlJSON = "application/graphql-response+json"

func TestStatuses(t *testing.T) {
	s := startShop(t, "")
	for _, c := range []struct {
		body    string
		headers []string
		status  int
		want    string
	}{
		{"\uFEFF" + params("{ echo }"), []string{"Content-Type", "Application/JSON; Charset=\"UTF-8\""}, 200, `{"data":{"echo":"hi"}}`},
		{params("{ nope }"), nil, 200, "GRAPHQL_VALIDATION_FAILED"},
		{params("{ nope }"), []string{"Accept", graphqlJSON}, 400, "GRAPHQL_VALIDATION_FAILED"},
		{params("{ me }"), []string{"Accept", graphqlJSON}, 200, "UNAUTHENTICATED"},
		{`{"query":"{ echo }","variables":"{}"}`, nil, 400, "must be an object, not a string"},
		{`{}`, nil, 400, "has no"},
		{params("{ echo }"), []string{"Accept", "text/html"}, 406, "Accept"},
		{params("subscription { ticks { n } }"), nil, 406, "text/event-stream"},
		{params("{ echo }"), []string{"Content-Type", "application/json; charset=latin1"}, 415, "UTF-8"},
		{params("{ echo }"), []string{"Content-Encoding", "gzip"}, 415, "Content-Encoding"},
	} {
		s.post(c.body, c.headers...).expect(c.status, c.want)
	}
	s.send(http.MethodPut, "/graphql", params("{ echo }")).expect(405)
	s.send(http.MethodGet, "/healthz", "").expect(200)
	s.send(http.MethodGet, "/readyz", "").expect(200)
	s.send(http.MethodGet, "/elsewhere", "").expect(404)
}

func TestMalformedJSONIsNotEchoed(t *testing.T) {
	if body := startShop(t, "").post(`{"password":"hunter2"`).rest(); strings.Contains(body, "hunter2") {
		t.Error(body)
	}
}

func TestGET(t *testing.T) {
	s := startShop(t, "")
	query := url.Values{"query": {"query ($t: String) { echo(text: $t) }"}, "variables": {`{"t":"a+b é"}`}}
	r := s.send(http.MethodGet, "/graphql?"+query.Encode(), "")
	r.expect(200, `"echo":"a+b é"`)
	equal(t, "Cache-Control", r.Header.Get("Cache-Control"), "no-store")
}

func TestNoCrossSiteMutations(t *testing.T) {
	s := startShop(t, "")
	mutation := params("mutation { count }")
	for _, media := range []string{
		"text/plain", "text/plain; x=application/json", "application/x-www-form-urlencoded", "multipart/form-data; boundary=b", "application/graphql",
	} {
		s.post(mutation, "Content-Type", media).expect(415)
	}
	s.send(http.MethodGet, "/graphql?query=mutation{count}", "").expect(405)
	s.send(http.MethodGet, "/graphql?query=mutation{count}", "", "Accept", "text/event-stream").expect(405)
	s.send(http.MethodOptions, "/graphql", "", "Origin", "https://other.test", "Access-Control-Request-Method", "POST").expect(403, "origins")
	equal(t, "writes", s.count.Load(), 0)

	cookie := "/graphql?query=" + url.QueryEscape(`{ header(name: "cookie") }`)
	s.send(http.MethodGet, cookie, "", "Cookie", "session=1", "Sec-Fetch-Site", "same-origin").expect(200, `"session=1"`)
	s.send(http.MethodGet, cookie, "", "Cookie", "session=1", "Sec-Fetch-Site", "cross-site").expect(200, `"header":""`)
}

func TestCORS(t *testing.T) {
	s := startShop(t, `origins: ["https://*.shop.test", "*"]`)
	for origin, want := range map[string]string{"https://www.shop.test": "https://www.shop.test true", "https://other.test": "* "} {
		preflight := s.send(http.MethodOptions, "/graphql", "",
			"Origin", origin, "Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "content-type,idempotency-key")
		equal(t, "allowed headers", preflight.Header.Get("Access-Control-Allow-Headers"), "content-type,idempotency-key")
		for _, r := range []reply{preflight, s.post("not JSON", "Origin", origin)} {
			equal(t, origin, r.Header.Get("Access-Control-Allow-Origin")+" "+r.Header.Get("Access-Control-Allow-Credentials"), want)
		}
	}
}

func TestCompression(t *testing.T) {
	s := startShop(t, "")
	equal(t, "a small answer", s.post(params("{ echo }"), "Accept-Encoding", "gzip").Header.Get("Content-Encoding"), "")
	large := params("{ text(size: 600000) }")
	for offered, want := range map[string]string{"zstd": "zstd", "zstd, gzip": "gzip"} {
		equal(t, offered, s.post(large, "Accept-Encoding", offered).Header.Get("Content-Encoding"), want)
	}
	unzipped, err := gzip.NewReader(s.post(large, "Accept-Encoding", "gzip").body)
	if err != nil {
		t.Fatal(err)
	}
	if body, err := io.ReadAll(unzipped); err != nil || string(body) != s.post(large, "Accept-Encoding", "identity").rest() {
		t.Errorf("gzip gave another body: %v", err)
	}
}

func TestBatch(t *testing.T) {
	s := startShop(t, "")
	count := params("mutation { count }")
	r := s.post("[" + strings.Join([]string{count, params("{ echo }"), "7", params("{ nope }"), params("subscription { ticks { n } }"), count}, ",") + "]")
	answers := value.FromJSON([]byte(r.rest()))
	equal(t, "answers", answers.Len(), 6)
	for i, want := range []string{`"count":1`, `"echo":"hi"`, "not a number", "nope", "subscription", `"count":2`} {
		contains(t, answers.Index(i).String(), want)
	}
	equal(t, "Set-Cookie lines", len(r.Header["Set-Cookie"]), 4)
	s.post("[]").expect(400, "empty")
}

func TestIdempotencyKeys(t *testing.T) {
	s := startShop(t, "")
	const key = "0123456789-0123456789-0123456789"
	count := params("mutation { count }")
	keyed := func(key string) string {
		return fmt.Sprintf(`{"query":"mutation { count }","extensions":{"idempotencyKey":%q}}`, key)
	}

	s.post(count, "Idempotency-Key", key).expect(200, `"count":1`)
	s.post(count, "Idempotency-Key", `"`+key+`"`).expect(200, `"count":1`)
	s.post(keyed(key)).expect(200, `"count":1`)
	s.connect("{}", nil).ask(keyed(key), `"count":1`)
	s.post("["+params("{ echo }")+","+count+"]", "Idempotency-Key", key).expect(200, `"count":1`)

	s.post("["+count+","+count+"]", "Idempotency-Key", key).expect(200, "cannot cover several")
	s.connect("{}", http.Header{"Idempotency-Key": {key}}).refused(count, "cannot cover several")
	for _, bad := range []string{"", `""`, `"open`, "é", strings.Repeat("k", 256)} {
		s.post(count, "Idempotency-Key", bad).expect(400, "BAD_REQUEST")
	}
	s.post(count, "Idempotency-Key", key, "Idempotency-Key", key).expect(400, "more than one")
	s.post(`{"query":"mutation { count }","extensions":{"idempotencyKey":7}}`).expect(400, "must be a string")
	equal(t, "writes", s.count.Load(), 1)

	s.post("["+keyed(key+"a")+","+keyed(key+"b")+"]", "Idempotency-Key", key).expect(200, `[{"data":{"count":2}},{"data":{"count":3}}]`)
}

func TestDrills(t *testing.T) {
	equal(t, "outside dev", startShop(t, "").Query("{ extra }", "Mainstay-Drill", "shop=fail").Errors(), "")

	s := startShop(t, "", gateway.Dev())
	contains(t, s.Query("{ extra }", "Mainstay-Drill", "shop").Errors(), "extra ")
	r := s.Query("{ extra text(size: 1) }", "Mainstay-Drill", "Query.extra=stall, Query.text = 1ms")
	equal(t, "a stall", r.Data()+" "+r.Errors(), `{"extra":null,"text":"x"} extra TIMEOUT`)
	s.post(params("{ extra }"), "Mainstay-Drill", "shpo").expect(400, "neither a service")
	s.post(params("{ extra }"), "Mainstay-Drill", "shop=soon").expect(400, "a delay")
}

func TestTrustedDocumentsOnEveryTransport(t *testing.T) {
	s := startShop(t, "")
	old := s.connect("{}", nil)
	s.reload("documents: {manifests: [manifest.json], only: true}")

	for body, want := range map[string]string{
		`{"documentId":"q"}`: `"echo":"hi"`,
		`{"doc_id":"q"}`:     `"echo":"hi"`,
		`{"query":"","extensions":{"persistedQuery":{"version":1,"sha256Hash":"q"}}}`: `"echo":"hi"`,
		params("{ extra }"): "documents.only",
	} {
		s.post(body).expect(200, want)
		s.post("["+body+"]").expect(200, want)
		s.post(body, "Accept", "text/event-stream").expect(200, want)
		s.post(body, "Accept", "multipart/mixed").expect(200, want)
		if want == "documents.only" {
			old.refused(body, want)
		} else {
			old.ask(body, want)
		}
	}
	s.send(http.MethodGet, "/graphql?documentId=q", "").expect(200, `"echo":"hi"`)
	s.send(http.MethodGet, "/graphql?query={extra}", "").expect(200, "documents.only")
}

func TestRegisteredQueriesOutliveAReload(t *testing.T) {
	s := startShop(t, "")
	extensions := fmt.Sprintf(`"extensions":{"persistedQuery":{"version":1,"sha256Hash":"%x"}}`, sha256.Sum256([]byte("{ echo }")))
	for _, accept := range []string{"application/json", graphqlJSON, "multipart/mixed;deferSpec=20220824," + graphqlJSON, "text/event-stream"} {
		s.post("{"+extensions+"}", "Accept", accept).expect(200, "PersistedQueryNotFound")
		s.send(http.MethodGet, "/graphql?documentId=unknown", "", "Accept", accept).expect(200, "PersistedQueryNotFound")
	}
	s.connect("{}", nil).ask("{"+extensions+"}", `"type":"next"`, "PersistedQueryNotFound")
	s.post(`{"query":"{ extra }",`+extensions+"}").expect(400, "HASH_MISMATCH")
	s.post(`{"query":"{ echo }",`+extensions+"}").expect(200, `"hi"`)
	s.reload("")
	s.connect("{}", nil).ask("{"+extensions+"}", `"hi"`)
}

func TestRequestIDs(t *testing.T) {
	s := startShop(t, "")
	r := s.post(params("{ me }"), "X-Request-Id", "chosen")
	equal(t, "the length of an untrusted sender's id", len(r.Header.Get("X-Request-Id")), 16)
	r.expect(200, r.Header.Get("X-Request-Id"))

	s.reload("trustedProxies: [127.0.0.1]")
	equal(t, "a proxy's id", s.post(params("{ echo }"), "X-Request-Id", "chosen").Header.Get("X-Request-Id"), "chosen")
	equal(t, "the length of an unsound id", len(s.post(params("{ echo }"), "X-Request-Id", "a b").Header.Get("X-Request-Id")), 16)
}

func TestGraphiQL(t *testing.T) {
	s := startShop(t, "", gateway.WithOpeningQuery("{ echo } # </script>"))
	s.send(http.MethodGet, "/", "").expect(200, `defaultQuery: "{ echo } # \u003c/script\u003e"`, `integrity="sha256-`)

	s.reload("graphiql: false\nintrospection: false")
	s.send(http.MethodGet, "/", "").expect(404)
	for _, query := range []string{"{ ech }", "{ __schema { types { name } } }"} {
		if r := s.Query(query); r.Errors() == "" || strings.Contains(r.Body, "echo") {
			t.Errorf("%s: %s", query, r.Body)
		}
	}
}
