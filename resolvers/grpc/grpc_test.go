package grpc_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/internal/protoserve"
	"github.com/mainstay/mainstay/internal/value"
)

const stockProto = `syntax = "proto3";
package shop.v1;
import "google/protobuf/timestamp.proto";
service Stock {
  rpc Get(Ask) returns (Level);
  rpc Fail(Ask) returns (Level);
  rpc Watch(Ask) returns (stream Level);
}
message Ask { int64 product_id = 1; }
message Level {
  int64 product_id = 1; int32 count = 2; string note = 3; bool low = 4; optional int32 reserved_count = 5;
  repeated string bins = 6; State state = 7; google.protobuf.Timestamp counted_at = 8;
}
enum State { UNKNOWN = 0; STOCKED = 1; }`

const stockSchema = `
type Query {
  level(productId: ID!): Level @grpc(service: "s", method: "shop.v1.Stock/Get")
  note: String @grpc(service: "s", method: "shop.v1.Stock/Get", body: "{product_id: 2}", select: ".note")
  fail(productId: Int!): Level @grpc(service: "s", method: "shop.v1.Stock/Fail")
  maybe(productId: Int!): Level @grpc(service: "s", method: "shop.v1.Stock/Fail", select: "{count: 1}", nullOn: [404])
  orphan: Product @value(jq: "{}")
}
type Mutation { fail(productId: Int!): Level @grpc(service: "s", method: "shop.v1.Stock/Fail") }
type Product { level: Level @grpc(service: "s", method: "shop.v1.Stock/Get", body: "{productId: .id}") }
type Subscription { level(productId: ID!): Level @grpc(service: "s", method: "shop.v1.Stock/Watch") }
type Level { productId: ID! count: Int! note: String! low: Boolean! reservedCount: Int bins: [String!]! state: State! countedAt: String }
enum State { UNKNOWN STOCKED }`

const tooLargeToSend = 99

// stockServer's Watch sends two levels, and then fails for product 1 or waits for the gateway to hang up.
func stockServer(t *testing.T, hungUp chan<- struct{}) *grpc.Server {
	server, err := protoserve.New(stockProto, map[string]protoserve.Handler{
		"Get": func(ctx context.Context, ask value.Value, send func(string) error) error {
			switch id := ask.Get("productId"); id.Text() {
			case "2":
				_, timed := ctx.Deadline()
				md, _ := metadata.FromIncomingContext(ctx)
				return send(fmt.Sprintf(`{"note": "%v %v %v %v"}`, timed && len(md["x-request-id"]) == 1, md["authorization"], md["x-api-key"], md["x-other"]))
			case "4":
				return send(fmt.Sprintf(`{"note": "%x %x"}`, metadata.ValueFromIncomingContext(ctx, "x-user-bin"), metadata.ValueFromIncomingContext(ctx, "x-key-bin")))
			case "3":
				return send(`{"note": "` + strings.Repeat("x", 20_000) + `"}`)
			default:
				return send(`{"productId": ` + id.String() + `, "countedAt": "2020-01-02T03:04:05Z"}`)
			}
		},
		"Fail": func(_ context.Context, ask value.Value, _ func(string) error) error {
			code, _ := strconv.ParseUint(ask.Get("productId").Text(), 10, 32)
			if code == tooLargeToSend {
				return status.Error(codes.ResourceExhausted, "grpc: trying to send message larger than max (9 vs. 8)")
			}
			return status.Error(codes.Code(code), "private detail")
		},
		"Watch": func(ctx context.Context, ask value.Value, send func(string) error) error {
			_, _ = send(`{"count": 1}`), send(`{}`)
			if ask.Get("productId").Text() == "1" {
				return status.Error(codes.PermissionDenied, "no more")
			}
			<-ctx.Done()
			close(hungUp)
			return nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	return server
}

func listen(t *testing.T, server *grpc.Server) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = server.Serve(listener) }()
	return "http://" + listener.Addr().String()
}

// start takes the service's settings, and then names and texts of further files.
func start(t *testing.T, settings string, more ...string) *gatewaytest.Gateway {
	files := map[string]string{
		"schema.graphqls": stockSchema,
		"mainstay.yaml":   "deadline: 20s\nlimits: {reply: 10000}\nservices: {s: {timeout: 20s, breaker: {minCalls: 1000}, " + settings + "}}",
	}
	for i := 0; i < len(more); i += 2 {
		files[more[i]] = more[i+1]
	}
	return gatewaytest.Start(t, files)
}

func expect(t *testing.T, got gatewaytest.Response, data, errors string) {
	t.Helper()
	if got.Data() != data || got.Errors() != errors {
		t.Errorf("got %s\nwant data %s and errors %q", got.Body, data, errors)
	}
}

func TestEveryWayToDescribeAService(t *testing.T) {
	url := listen(t, stockServer(t, nil))
	compiled, _ := protoserve.Compile(stockProto)
	set, _ := proto.Marshal(&descriptorpb.FileDescriptorSet{File: []*descriptorpb.FileDescriptorProto{protodesc.ToFileDescriptorProto(compiled[0])}})
	service, messages, _ := strings.Cut(stockProto, "message Ask")
	split := strings.Replace(service, `google/protobuf/timestamp.proto";`, `shop/v1/types.proto"; import "google/api/annotations.proto";`, 1)
	for name, g := range map[string]*gatewaytest.Gateway{
		"reflection":       start(t, "url: "+url),
		"descriptor set":   start(t, "url: "+url+", proto: [stock.binpb]", "stock.binpb", string(set)),
		"saved by Notepad": start(t, "url: "+url+", proto: [Stock.PROTO]", "Stock.PROTO", "\uFEFF"+strings.ReplaceAll(stockProto, "\n", "\r\n")),
		"files that import": start(t, "url: "+url+", proto: [proto/shop/v1/stock.proto, proto/shop/v1/types.proto]", "proto/shop/v1/stock.proto", split,
			"proto/shop/v1/types.proto", `syntax = "proto3"; package shop.v1; import "google/protobuf/timestamp.proto"; message Ask`+messages),
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, g.Query(`{level(productId: "9223372036854775807") {productId count note low reservedCount bins state countedAt}}`),
				`{"level":{"productId":"9223372036854775807","count":0,"note":"","low":false,"reservedCount":null,"bins":[],"state":"UNKNOWN","countedAt":"2020-01-02T03:04:05Z"}}`, "")
		})
	}
}

func TestCalls(t *testing.T) {
	g := start(t, `url: ["http://127.0.0.1:1", "`+listen(t, stockServer(t, nil))+`"], forward: [authorization], headers: {x-api-key: k}`)
	for range 2 {
		expect(t, g.Query(`{note}`, "Authorization", "Bearer t", "X-Other", "1"), `{"note":"true [Bearer t] [k] []"}`, "")
	}
	expect(t, g.Query(`{note}`, "Authorization", "é"), `{"note":null}`, "note BAD_USER_INPUT")
	misfit := g.Query(`{level(productId: "x") {count}}`)
	if expect(t, misfit, `{"level":null}`, "level BAD_USER_INPUT"); !strings.Contains(misfit.Body, `Argument \"productId\" has a value`) {
		t.Errorf("the error does not name the argument: %s", misfit.Body)
	}
	expect(t, g.Query(`{maybe(productId: 5) {count} fail(productId: 5) {count} denied: maybe(productId: 7) {count}}`),
		`{"maybe":null,"fail":null,"denied":null}`, "fail NOT_FOUND, denied FORBIDDEN")
	expect(t, g.Query(`{orphan {level {count}}}`), `{"orphan":{"level":null}}`, "")
	expect(t, g.Query(`{level(productId: 3) {count}}`), `{"level":null}`, "level BAD_UPSTREAM_DATA")
	for code, want := range map[codes.Code]string{
		codes.InvalidArgument: "BAD_USER_INPUT", codes.OutOfRange: "BAD_USER_INPUT", codes.Unauthenticated: "UNAUTHENTICATED",
		codes.PermissionDenied: "FORBIDDEN", codes.NotFound: "NOT_FOUND", codes.AlreadyExists: "CONFLICT", codes.Aborted: "CONFLICT",
		codes.FailedPrecondition: "CONFLICT", codes.DeadlineExceeded: "TIMEOUT", codes.Unavailable: "UNAVAILABLE",
		codes.Internal: "UPSTREAM_ERROR", codes.ResourceExhausted: "UPSTREAM_ERROR", codes.Unimplemented: "UPSTREAM_ERROR",
	} {
		got := g.Query(fmt.Sprintf(`{fail(productId: %d) {count}}`, code))
		if expect(t, got, `{"fail":null}`, "fail "+want); strings.Contains(got.Body, "private") {
			t.Errorf("the service's message reached the client: %s", got.Body)
		}
	}
}

func TestBinaryMetadataIsEncodedOnce(t *testing.T) {
	g := start(t, "url: "+listen(t, stockServer(t, nil))+", forward: [x-user-bin], headers: {x-key-bin: AP8=}")
	const query = `{level(productId: 4) {note}}`
	expect(t, g.Query(query, "X-User-Bin", "AQI, /w=="), `{"level":{"note":"[0102 ff] [00ff]"}}`, "")
	expect(t, g.Query(query, "X-User-Bin", "not base64!"), `{"level":null}`, "level BAD_USER_INPUT")
}

func TestWhichStatusesMeanThatAWriteDidNothing(t *testing.T) {
	g := start(t, "url: "+listen(t, stockServer(t, nil))+", errorCodes: {DATA_LOSS: 409}")
	for code, want := range map[codes.Code]string{
		codes.ResourceExhausted: "UPSTREAM_ERROR", codes.Unimplemented: "UPSTREAM_ERROR", codes.DataLoss: "CONFLICT",
		codes.Internal: "OUTCOME_UNKNOWN", codes.Unavailable: "OUTCOME_UNKNOWN", tooLargeToSend: "OUTCOME_UNKNOWN",
	} {
		expect(t, g.Query(fmt.Sprintf(`mutation {fail(productId: %d) {count}}`, code)), `{"fail":null}`, "fail "+want)
	}
}

func TestErrorPassesAMessageOn(t *testing.T) {
	g := start(t, "url: "+listen(t, stockServer(t, nil))+`, error: 'select(.code == "NOT_FOUND") | .message'`)
	for code, want := range map[codes.Code]bool{codes.NotFound: true, codes.Internal: false} {
		if got := g.Query(fmt.Sprintf(`{fail(productId: %d) {count}}`, code)); strings.Contains(got.Body, "private detail") != want {
			t.Errorf("%v: got %s", code, got.Body)
		}
	}
}

func TestTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(stockServer(t, nil))
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	const query = `{level(productId: 1) {count}}`
	expect(t, start(t, "url: "+server.URL+", tls: {ca: ca.pem}", "ca.pem", ca).Query(query), `{"level":{"count":0}}`, "")
	expect(t, start(t, "url: "+server.URL).Query(query), `{"level":null}`, "level UNAVAILABLE")
}

func TestARefusedClientCertificateLeavesAWriteUnsent(t *testing.T) {
	server := httptest.NewUnstartedServer(stockServer(t, nil))
	server.EnableHTTP2, server.TLS, server.Config.ErrorLog = true, &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	g := start(t, "url: "+server.URL+", tls: {ca: ca.pem}, proto: [stock.proto]", "ca.pem", ca, "stock.proto", stockProto)
	for range 10 {
		expect(t, g.Query(`mutation {fail(productId: 1) {count}}`), `{"fail":null}`, "fail UNAVAILABLE")
	}
}

func TestServerStreams(t *testing.T) {
	hungUp := make(chan struct{})
	g := start(t, "url: "+listen(t, stockServer(t, hungUp)))
	for id, want := range map[int][]string{1: {`{"count":1}`, `{"count":0}`, "FORBIDDEN"}, 2: {`{"count":1}`, `{"count":0}`}} {
		post, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, g.URL, strings.NewReader(fmt.Sprintf(`{"query":"subscription{level(productId:%d){count}}"}`, id)))
		post.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"text/event-stream"}}
		response, err := http.DefaultClient.Do(post)
		if err != nil {
			t.Fatal(err)
		}
		for lines := bufio.NewScanner(response.Body); len(want) > 0 && lines.Scan(); {
			if strings.Contains(lines.Text(), want[0]) {
				want = want[1:]
			}
		}
		if _ = response.Body.Close(); len(want) > 0 {
			t.Errorf("product %d: never got %s", id, want[0])
		}
	}
	<-hungUp
}

func TestMistakesAreReportedAtLoad(t *testing.T) {
	g := start(t, "url: http://127.0.0.1:1, proto: [stock.proto]", "stock.proto", stockProto)
	g.Write("schema.graphqls", `type Query {
  a: Int @grpc(service: "s", method: "shop.v1.Stock/Gett")
  b: Int @grpc(service: "s", method: "shop.v1.Stock/Watch")
  c(productID: ID): Int @grpc(service: "s", method: "shop.v1.Stock/Get")
  d: Int @grpc(service: "s", method: "shop.v1.Stock/Get", body: "{id: $headers.id}")
}`)
	mentions := func(wants ...string) {
		err := g.Reload()
		for _, want := range wants {
			if !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("no %q in:\n%v", want, err)
			}
		}
	}
	mentions("graphqls:2:3: Query.a: the service has no method", "Stock/Get", "Query.b: shop.v1.Stock/Watch returns a stream", "no field productID", "productId", "no field id")
	g.Write("stock.proto", stockProto+"\nmessage {")
	mentions("stock.proto:15:9: syntax error")
}
