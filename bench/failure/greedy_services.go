package failure

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
)

// addGreedyServices adds the routes of greedy/shop.graphqls. The services share a core with the ordinary
// clients, so each large reply is made once.
func (bed *testbed) addGreedyServices() (stop func(), _ error) {
	catalog, social := bed.catalog, bed.social
	for _, route := range []string{"/products/{id}", "/orders/{id}"} {
		catalog.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			if id := r.PathValue("id"); len(id) > 8<<10 {
				panic(http.ErrAbortHandler) // as a server does that drops the connection
			} else if strings.HasPrefix(id, "x") {
				http.Error(w, "not a number", http.StatusInternalServerError)
			} else {
				catalog.answer(w, r)
			}
		})
	}
	catalog.HandleFunc("/banners/", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Sign in</html>") })
	catalog.HandleFunc("/posts", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("user") {
			_, _ = w.Write(posts()[10])
		} else {
			_, _ = w.Write(posts()[100])
		}
	})
	catalog.HandleFunc("/items", func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(items()[number(r, "count")]) })
	catalog.HandleFunc("/reports/", serveReport)
	catalog.HandleFunc("/graphql", serveGraphQL)
	catalog.HandleFunc("/ticks", serveTicks)
	social.HandleFunc("/slow/", func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(800 * time.Millisecond)
		social.answer(w, r)
	})
	social.HandleFunc("/hanging/", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })

	listener, err := net.Listen("tcp", "127.0.0.1:4003")
	if err != nil {
		return nil, err
	}
	archive := grpc.NewServer(grpc.ForceServerCodecV2(bytesCodec{}), grpc.UnknownServiceHandler(serveGRPC))
	go func() { _ = archive.Serve(listener) }() // It ends with stop.
	posts()
	items()
	reports()
	return archive.Stop, nil
}

func number(r *http.Request, parameter string) int {
	n, _ := strconv.Atoi(r.URL.Query().Get(parameter))
	return n
}

// lists returns a JSON list for each length.
func lists(item func(id int) string, lengths ...int) map[int][]byte {
	all := map[int][]byte{}
	for _, length := range lengths {
		list := []byte("[")
		for id := range length {
			list = append(append(list, item(id)...), ',')
		}
		list[len(list)-1] = ']'
		all[length] = list
	}
	return all
}

var (
	posts = sync.OnceValue(func() map[int][]byte {
		return lists(func(id int) string { return fmt.Sprintf(`{"id":%d,"userId":%d,"title":"Post %[1]d"}`, id, id%10) }, 10, 100)
	})
	items = sync.OnceValue(func() map[int][]byte {
		return lists(func(id int) string { return fmt.Sprintf(`{"id":%d,"weight":"heavy"}`, id) }, 50, 1000, 2500, 80_000)
	})
	// reports holds one for each size, in megabytes.
	reports = sync.OnceValue(func() map[int]report { return map[int]report{1: newReport(1), 8: newReport(8), 30: newReport(30)} })
)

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
	report := reports()[number(r, "megabytes")]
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
			_, _ = w.Write(reports()[1].json)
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
	return stream.SendMsg(reports()[int(request[len(request)-1])].protobuf)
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

// tick is an event, with the time at which it was sent in Unix milliseconds.
type tick struct {
	ID     int     `json:"id"`
	SentAt float64 `json:"sentAt"`
}

func serveTicks(w http.ResponseWriter, r *http.Request) {
	for id := 1; r.Context().Err() == nil; id++ {
		_ = json.NewEncoder(w).Encode(tick{id, float64(time.Now().UnixMilli())}) // After an error, the context ends.
		_ = http.NewResponseController(w).Flush()
		time.Sleep(100 * time.Millisecond)
	}
}
