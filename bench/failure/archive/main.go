// Archive serves the large replies that a greedy client asks for, over REST, GraphQL and gRPC.
package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
)

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:4003")
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		log.Fatal(grpc.NewServer(grpc.ForceServerCodecV2(bytesCodec{}), grpc.UnknownServiceHandler(serveGRPC)).Serve(listener))
	}()
	routes := http.NewServeMux()
	routes.HandleFunc("/reports/", serveReport)
	routes.HandleFunc("/graphql", serveGraphQL)
	log.Fatal((&http.Server{Addr: "127.0.0.1:4004", Handler: routes, ReadHeaderTimeout: time.Minute}).ListenAndServe())
}

// reports holds one for each size, in megabytes.
var reports = map[int]report{1: newReport(1), 8: newReport(8), 30: newReport(30)}

// report is an id and a long text, in each form that it is served in.
type report struct{ json, gzip, protobuf []byte }

func newReport(megabytes int) (r report) {
	text := strings.Repeat("x", megabytes*1e6)
	r.json = fmt.Appendf(nil, `{"id":1,"text":"%s"}`, text)
	r.protobuf = protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), 1)
	r.protobuf = protowire.AppendString(protowire.AppendTag(r.protobuf, 2, protowire.BytesType), text)
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, _ = writer.Write(r.json) // A buffer takes everything.
	_ = writer.Close()
	r.gzip = compressed.Bytes()
	return r
}

func serveReport(w http.ResponseWriter, r *http.Request) {
	megabytes, _ := strconv.Atoi(r.URL.Query().Get("megabytes"))
	report := reports[megabytes]
	switch r.URL.Query().Get("framing") {
	case "gzip":
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(report.gzip)
	case "chunked":
		_, _ = w.Write(report.json)
	default:
		w.Header().Set("Content-Length", strconv.Itoa(len(report.json)))
		_, _ = w.Write(report.json)
	}
}

// serveGraphQL answers each root field with a report of 1 MB, whatever is selected of it.
func serveGraphQL(w http.ResponseWriter, r *http.Request) {
	var request struct{ Query string }
	_ = json.NewDecoder(r.Body).Decode(&request) // An empty query fails below.
	document, err := parser.ParseQuery(&ast.Source{Input: request.Query})
	if err != nil || len(document.Operations) != 1 {
		http.Error(w, "not one operation", http.StatusBadRequest)
		return
	}
	before := `{"data":{`
	for _, selection := range document.Operations[0].SelectionSet {
		if field, ok := selection.(*ast.Field); ok {
			fmt.Fprintf(w, "%s%q:", before, field.Alias)
			_, _ = w.Write(reports[1].json)
			before = ","
		}
	}
	_, _ = io.WriteString(w, "}}")
}

// serveGRPC answers archive.Archive/Get. The last byte of its request is the field megabytes.
func serveGRPC(_ any, stream grpc.ServerStream) error {
	var request []byte
	if err := stream.RecvMsg(&request); err != nil {
		return err
	}
	return stream.SendMsg(reports[int(request[len(request)-1])].protobuf)
}

// bytesCodec passes messages on as they are encoded.
type bytesCodec struct{}

func (bytesCodec) Name() string { return "proto" }

func (bytesCodec) Marshal(v any) (mem.BufferSlice, error) {
	message, _ := v.([]byte)
	return mem.BufferSlice{mem.SliceBuffer(message)}, nil
}

func (bytesCodec) Unmarshal(data mem.BufferSlice, v any) error {
	message, _ := v.(*[]byte)
	*message = data.Materialize()
	return nil
}
