// Inprocess holds a gateway, the blog behind it and a load that calls its handler,
// and prints the requests a second that it reaches on the cores that it is given.
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/sync/errgroup"

	"github.com/mainstay/mainstay/bench/blog"
	"github.com/mainstay/mainstay/bench/harness"
	"github.com/mainstay/mainstay/gateway"
)

func main() {
	config := flag.String("config", "", "the settings, whose service is at $BLOG_URL")
	query := flag.String("query", "", "the operation to send")
	length := flag.Duration("for", 2*time.Second, "how long to measure")
	flag.Parse()
	if err := run(*config, harness.Request(*query), *length); err != nil {
		log.Fatal(err)
	}
}

func run(config string, request []byte, length time.Duration) error {
	address, err := serveBlog()
	if err != nil {
		return err
	}
	if err := os.Setenv("BLOG_URL", "http://"+address); err != nil {
		return err
	}
	g, err := gateway.New(config)
	if err != nil {
		return err
	}
	defer g.Close()

	want := send(g, request, &bytes.Buffer{})
	if !bytes.HasPrefix(want, []byte(`{"data":{`)) || bytes.Contains(want, []byte(`"errors"`)) {
		return fmt.Errorf("the gateway answers %s", harness.Excerpt(want))
	}
	if _, err := load(g, request, want, 500*time.Millisecond); err != nil {
		return err
	}
	rate, err := load(g, request, want, length)
	fmt.Println(rate)
	return err
}

func serveBlog() (address string, err error) {
	bodies := map[string][]byte{}
	for path, reply := range blog.New().Replies() {
		if bodies[path], err = json.Marshal(reply); err != nil {
			return "", err
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	go func() {
		log.Fatal(fasthttp.Serve(listener, func(c *fasthttp.RequestCtx) {
			c.SetContentType("application/json")
			c.Response.SetBodyRaw(bodies[string(c.Path())])
		}))
	}()
	return listener.Addr().String(), nil
}

// send returns the answer to one request from a new caller. It is valid until buffer is used again.
func send(g http.Handler, body []byte, buffer *bytes.Buffer) []byte {
	request, _ := http.NewRequest(http.MethodPost, "/graphql", bytes.NewReader(body)) // both are constants
	request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {fmt.Sprint("Bearer ", rand.Uint64())}}
	buffer.Reset()
	g.ServeHTTP(&httptest.ResponseRecorder{Body: buffer}, request)
	return buffer.Bytes()
}

// load keeps 32 requests under way, and returns how many ended in each second.
func load(g http.Handler, request, want []byte, length time.Duration) (float64, error) {
	var group errgroup.Group
	var total atomic.Int64
	start := time.Now()
	for range 32 {
		group.Go(func() error {
			var buffer bytes.Buffer
			for time.Since(start) < length {
				if got := send(g, request, &buffer); !bytes.Equal(got, want) {
					return fmt.Errorf("under load the gateway answers %s", harness.Excerpt(got))
				}
				total.Add(1)
			}
			return nil
		})
	}
	err := group.Wait()
	return float64(total.Load()) / time.Since(start).Seconds(), err
}
