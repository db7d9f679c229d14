package proto_test

import (
	"cmp"
	"context"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	protobuf "google.golang.org/protobuf/proto"

	"github.com/mainstay/mainstay/cli/internal/importer"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/importertest"
	"github.com/mainstay/mainstay/cli/internal/importer/proto"
	"github.com/mainstay/mainstay/internal/protofile"
	"github.com/mainstay/mainstay/internal/protoserve"
	"github.com/mainstay/mainstay/internal/value"
)

const stock = `
syntax = "proto3";
package shop.v1;
import "google/protobuf/empty.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";

service StockService {
  // Finds one product's stock.
  rpc GetItem(Key) returns (Item);
  rpc Peek(Key) returns (Item) { option idempotency_level = NO_SIDE_EFFECTS; }
  rpc GetOrCreateItem(Item) returns (Item);
  rpc Clear(google.protobuf.Empty) returns (google.protobuf.Empty);
  rpc Watch(Key) returns (stream Item);
  rpc Upload(stream Item) returns (Key);
}
message Key { string product_id = 1; }
message Item {
  enum State { STATE_UNSPECIFIED = 0; IN_STOCK = 1; }
  string product_id = 1;
  uint64 count = 2;
  State state = 3;
  map<string, Item> parts = 4;
  repeated int64 bins = 5;
  optional string note = 6 [json_name = "the note"];
  google.protobuf.Timestamp seen = 7;
  google.protobuf.Int32Value limit = 8;
  google.protobuf.Struct extra = 9;
  oneof place { string shelf = 10; bytes tag = 11; }
}
`

func startStock(t *testing.T) (url string) {
	echo := func(_ context.Context, request value.Value, send func(string) error) error {
		return send(request.String())
	}
	server, err := protoserve.New(stock, map[string]protoserve.Handler{
		"GetOrCreateItem": echo, "Clear": echo,
		"GetItem": func(ctx context.Context, request value.Value, send func(string) error) error {
			if request.Get("productId").Text() == "none" {
				return status.Error(codes.NotFound, "no such product")
			}
			return echo(ctx, request, send)
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return "http://" + listener.Addr().String()
}

func run(t *testing.T, opts proto.Options) map[string]string {
	t.Helper()
	opts.Dir = cmp.Or(opts.Dir, t.TempDir())
	if _, err := proto.Import(t.Context(), opts); err != nil {
		t.Fatal(err)
	}
	return importertest.Read(t, opts.Dir)
}

func TestEachSourceGivesAWorkingProject(t *testing.T) {
	url, file := startStock(t), importertest.File(t, "stock.proto", stock)
	set, err := protofile.Compile(func(name string) string { return filepath.Join(filepath.Dir(file), name) }, "stock.proto")
	if err != nil {
		t.Fatal(err)
	}
	encoded, err := protobuf.Marshal(set)
	if err != nil {
		t.Fatal(err)
	}
	for name, source := range map[string]string{
		"file": file, "descriptor set": importertest.File(t, "stock.pb", string(encoded)), "reflection": url,
		"file saved on Windows": importertest.File(t, "STOCK.PROTO", "\uFEFF"+strings.ReplaceAll(stock, "\n", "\r\n")),
	} {
		t.Run(name, func(t *testing.T) {
			files := run(t, proto.Options{Sources: []string{source}})
			importertest.Contains(t, files["stock.graphqls"],
				`nullOn: [404]) @core peek(productId: String): Item!`, "type Mutation { # shop.v1.StockService getOrCreateItem(",
				"type Subscription { # shop.v1.StockService watch(", "shop.v1.StockService/Upload: left out, as it takes a stream")
			if name != "reflection" {
				importertest.Contains(t, files["stock.graphqls"], `"Finds one product's stock." item(productId: String): Item`)
			}
			g := importertest.Serve(t, files, map[string]string{"STOCK_URL": url})
			importertest.Expect(t, g, `{ item(productId: "a") { productId count state parts { key } bins theNote seen limit shelf } none: item(productId: "none") { count } }`,
				`{"item":{"productId":"a","count":0,"state":"STATE_UNSPECIFIED","parts":[],"bins":[],"theNote":null,"seen":null,"limit":null,"shelf":null},"none":null}`)
			importertest.Expect(t, g, `mutation { clear getOrCreateItem(count: 18446744073709551615, state: IN_STOCK, bins: [9007199254740993], theNote: "n", limit: 0,
				seen: "2030-01-02T03:04:05Z", extra: {a: [1]}, tag: "aGk=", parts: [{key: "lid", value: {theNote: "inner"}}])
				{ count state bins theNote limit seen extra tag parts { key value { theNote } } } }`,
				`{"clear":true,"getOrCreateItem":{"count":18446744073709551615,"state":"IN_STOCK","bins":[9007199254740993],"theNote":"n","limit":0,`+
					`"seen":"2030-01-02T03:04:05Z","extra":{"a":[1]},"tag":"aGk=","parts":[{"key":"lid","value":{"theNote":"inner"}}]}}`)
		})
	}
}

func TestFilesThatImportEachOther(t *testing.T) {
	dir := importertest.Write(t, map[string]string{
		"vendor/money/money.proto": `syntax = "proto3"; package money; message Money { int64 cents = 1; }`,
		"api/cart/v1/service.proto": `syntax = "proto3"; package cart.v1; import "money/money.proto"; import "google/api/annotations.proto";
			service Cart {
			  rpc Total(money.Money) returns (money.Money) { option (google.api.http) = {get: "/total"}; }
			  rpc ListForSale(money.Money) returns (money.Money) { option (google.api.http) = {post: "/list"}; }
			}`,
		"api/pay/v1/service.proto": `syntax = "proto3"; package pay.v1; import "cart/v1/service.proto"; import "money/money.proto";
			service Pay { rpc Total(money.Money) returns (money.Money); }`,
	})
	opts := proto.Options{Sources: []string{filepath.Join(dir, "api/cart/v1/service.proto"), filepath.Join(dir, "api/pay/v1/service.proto")}}
	if _, err := proto.Import(t.Context(), opts); err == nil || !strings.Contains(err.Error(), "--import-path") {
		t.Errorf("got %v, want a hint on the missing import", err)
	}
	opts.ImportPaths, opts.Queries = []string{filepath.Join(dir, "vendor")}, []string{"Pay/Total"}
	files := run(t, opts)
	importertest.Contains(t, files["cart.graphqls"], "type Query { # cart.v1.Cart total(", "# pay.v1.Pay payTotal(", "type Mutation { # cart.v1.Cart listForSale(")
	importertest.Contains(t, files["cart.binpb"], "!"+dir)
}

func TestUpdateRewritesTheDescriptorsToo(t *testing.T) {
	opts := proto.Options{Options: importer.Options{Dir: t.TempDir()}, Sources: []string{importertest.File(t, "stock.proto", strings.Replace(stock, "uint64 count = 2;", "", 1))}}
	run(t, opts)
	opts.Update, opts.Sources = true, []string{startStock(t)}
	g := importertest.Serve(t, run(t, opts), map[string]string{"STOCK_URL": opts.Sources[0]})
	importertest.Expect(t, g, `mutation { getOrCreateItem(count: 3) { count } }`, `{"getOrCreateItem":{"count":3}}`)
}
