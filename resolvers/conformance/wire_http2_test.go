package conformance

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

// frames is a service's end of an HTTP/2 connection, which answers one stream at a time.
type frames struct {
	*http2.Framer
	// stream and body are those of the request at hand.
	stream uint32
	body   string
}

func (f *frames) head() {
	var block bytes.Buffer
	encoder := hpack.NewEncoder(&block)
	_ = encoder.WriteField(hpack.HeaderField{Name: ":status", Value: "200"})
	_ = encoder.WriteField(hpack.HeaderField{Name: "content-length", Value: strconv.Itoa(len(f.body)), Sensitive: true})
	_ = f.WriteHeaders(http2.HeadersFrameParam{StreamID: f.stream, BlockFragment: block.Bytes(), EndHeaders: true})
}

func (f *frames) answer() bool {
	f.head()
	for chunk := range slices.Chunk([]byte(f.body), 16<<10) {
		_ = f.WriteData(f.stream, false, chunk)
	}
	return f.WriteData(f.stream, true, nil) == nil
}

func (f *frames) reset(code http2.ErrCode) bool { return f.WriteRSTStream(f.stream, code) == nil }

// Each of frameBehaviours reports whether the service goes on reading requests. net/http's own
// transport would send a write again after refused, neverTaken and protocolError.
var frameBehaviours = map[string]func(*frames) bool{
	"plain":         (*frames).answer,
	"tooLate":       func(f *frames) bool { time.Sleep(30 * time.Millisecond); return f.answer() },
	"twice":         func(f *frames) bool { f.answer(); return f.answer() },
	"refused":       func(f *frames) bool { return f.reset(http2.ErrCodeRefusedStream) },
	"protocolError": func(f *frames) bool { return f.reset(http2.ErrCodeProtocol) },
	"cutsBody":      func(f *frames) bool { f.head(); return f.WriteData(f.stream, true, []byte(f.body[:5])) == nil },
	"resetsBody":    func(f *frames) bool { f.head(); return f.reset(http2.ErrCodeInternal) },
	"closes":        func(*frames) bool { return false },
	"lastAnswer":    func(f *frames) bool { _ = f.WriteGoAway(f.stream, http2.ErrCodeNo, nil); return !f.answer() },
	"neverAnswered": func(f *frames) bool { return f.WriteGoAway(f.stream, http2.ErrCodeNo, nil) != nil },
	"neverTaken":    func(f *frames) bool { return f.WriteGoAway(f.stream-1, http2.ErrCodeNo, nil) != nil },
}

func (s *wireService) serveHTTP2(conn net.Conn) {
	defer conn.Close()
	f := &frames{Framer: http2.NewFramer(conn, conn)}
	f.ReadMetaHeaders = hpack.NewDecoder(4096, nil)
	_, _ = io.ReadFull(conn, make([]byte, len(http2.ClientPreface)))
	_ = f.WriteSettings(http2.Setting{ID: http2.SettingMaxConcurrentStreams, Val: 4})
	_ = f.WriteWindowUpdate(0, 1<<30)
	for open := true; open; {
		frame, err := f.ReadFrame()
		if err != nil {
			return
		}
		switch frame := frame.(type) {
		case *http2.PingFrame:
			_ = f.WritePing(true, frame.Data)
		case *http2.MetaHeadersFrame:
			at := slices.IndexFunc(frame.Fields, func(field hpack.HeaderField) bool { return field.Name == "authorization" })
			name, body := s.arrive(frame.Fields[at].Value, frame.PseudoValue("path"))
			f.stream, f.body = frame.StreamID, body
			open = frameBehaviours[name](f)
		}
	}
	// Closing with requests unread would reset the connection, and could take the last frames with it.
	_ = conn.(interface{ CloseWrite() error }).CloseWrite()
	_, _ = io.Copy(io.Discard, conn)
}

func TestNoWriteIsRepeatedOverHTTP2(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		startWireRun(t, wire{secure: seed%2 == 1, http2: true}).drive(seed)
	}
}

func TestAWritesOutcomeOverHTTP2(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"plain": `"mark"`, "lastAnswer": `"mark"`, "refused": "FAILED", "neverTaken": "FAILED", "cutsBody": "DONE",
		"protocolError": "UNKNOWN", "closes": "UNKNOWN", "neverAnswered": "UNKNOWN",
	} {
		r := startWireRun(t, wire{http2: true})
		for i := range 3 { // on a new connection and on a used one
			mark := fmt.Sprintf("0-%d-%s", i, name)
			got := r.gateway.Query("mutation {r: rest {mark}}", "Authorization", mark)
			r.service.mu.Lock()
			if arrivals := r.service.arrivals[mark]; arrivals != 1 || !strings.Contains(got.Body, want) {
				t.Errorf("%s arrived %d times, and got %s", mark, arrivals, got.Body)
			}
			r.service.mu.Unlock()
			if got = r.gateway.Query("{r: rest {mark}}", "Authorization", "1-0-plain"); got.Errors() != "" {
				t.Errorf("a read after %s got %s", mark, got.Body)
			}
		}
	}
}
