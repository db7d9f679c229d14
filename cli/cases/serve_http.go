package cases

import (
	"cmp"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/resolvers/grpc"
)

// standIn is the server in the place of one service.
type standIn struct {
	*services
	name string
	// health is the service's `health` path, which needs no reply.
	health string
	// graphQL holds the gateway's types when it speaks GraphQL to the service, and methods the gRPC methods that it calls.
	graphQL *ast.Schema
	methods map[string]grpc.Signature
}

// exchange is one HTTP request to a stand-in.
type exchange struct {
	w    http.ResponseWriter
	r    *http.Request
	body string
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the gateway has left
	}
	x, plain := exchange{w, r, string(body)}, request{route: route{s.name, r.Method, r.RequestURI}}
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc") {
		s.serveGRPC(x)
		return
	}
	if !s.hasReply(plain) {
		switch operation := s.parseGraphQL(x.body); {
		case operation != nil:
			s.serveGraphQL(x, operation)
			return
		case r.Header.Get("Upgrade") != "":
			w.WriteHeader(http.StatusBadRequest) // so the gateway subscribes by server-sent events
			return
		case s.health != "" && strings.HasPrefix(r.RequestURI, s.health):
			return
		}
	}
	x.end(s.follow(x, plain, func(event string, _ int) { x.sendEvent("message", event) }))
}

func (x exchange) sendEvent(name, data string) {
	x.w.Header().Set("Content-Type", "text/event-stream")
	x.write("event: " + name + "\ndata: " + data + "\n\n")
}

// write reports whether the gateway is still reading.
func (x exchange) write(text string) bool {
	_, err := io.WriteString(x.w, text)
	return err == nil
}

// end carries out an ending as plain HTTP.
func (x exchange) end(e ending) {
	switch header := x.w.Header(); e.verb {
	case "":
		return
	case doStatus:
		header.Set("Content-Type", cmp.Or(header.Get("Content-Type"), "application/json"))
		x.w.WriteHeader(e.status)
		x.write(e.text)
		return
	case doHang:
		<-x.r.Context().Done()
	case doCut:
		header.Set("Content-Length", strconv.Itoa(len(e.text)+100))
		x.write(e.text)
		_ = http.NewResponseController(x.w).Flush()
	case doEndless:
		for text, items := "[", strings.Repeat("1,", 4096); x.write(text); {
			text = items
		}
	}
	panic(http.ErrAbortHandler) // drops the connection
}
