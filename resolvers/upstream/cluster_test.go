package upstream

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/resolvers/transport"
)

func fails(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "down", http.StatusServiceUnavailable)
}

func TestCallsAreSpreadOverTheInstancesThatWork(t *testing.T) {
	s := serviceAt(t, serve(t, says("a")).URL, nowhere(), serve(t, fails).URL, serve(t, says("b")).URL)
	for range 4 {
		if _, err := do(t, s, write); err != nil {
			t.Fatalf("a write that was never sent goes to the next instance, but got %v", err)
		}
	}
	tally(t, s, 4*ejectAfter)
	if got := tally(t, s, 10); !maps.Equal(got, map[string]int{"a": 5, "b": 5}) {
		t.Errorf("got %v", got)
	}
}

func TestFailedCallsEjectAtMostHalf(t *testing.T) {
	s := serviceAt(t, serve(t, fails).URL, serve(t, fails).URL, serve(t, fails).URL, serve(t, fails).URL)
	tally(t, s, 50)
	ejected := 0
	for _, in := range s.all() {
		if in.ejected.Load() {
			ejected++
		}
	}
	if ejected != 2 {
		t.Errorf("%d of 4 are ejected", ejected)
	}
}

func TestConnectionsOutliveAReload(t *testing.T) {
	var open, ever atomic.Int32
	server := httptest.NewUnstartedServer(says("ok"))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			open.Add(1)
			ever.Add(1)
		case http.StateClosed:
			open.Add(-1)
		}
	}
	server.Start()
	defer server.Close()
	pool := New(Options{})
	before := load(t, pool, &config.Service{URL: []string{server.URL}})
	get(t, before.Get("s"))
	after := load(t, pool, &config.Service{URL: []string{server.URL}, Headers: map[string]config.Secret{"x-key": config.NewSecret("new")}})
	before.Close()
	if get(t, after.Get("s")); ever.Load() != 1 || before.Get("s").ID == after.Get("s").ID {
		t.Errorf("%d connections; and what was cached under the old key must not be served", ever.Load())
	}
	after.Close()
	if got := get(t, after.Get("s")); got != "ok" {
		t.Errorf("a late call got %s", got)
	}
	eventually(t, "all connections close", func() bool { return open.Load() == 0 })
}

// zone is a DNS server on loopback. It answers each question with the records of its type, and fails while there are none.
type zone struct {
	records atomic.Pointer[[]dnsmessage.ResourceBody]
}

func (z *zone) set(records ...dnsmessage.ResourceBody) { z.records.Store(&records) }

func startZone(t *testing.T) (*zone, *Pool) {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.Close() })
	z := &zone{}
	z.set()
	go func() {
		packet := make([]byte, 1500)
		for n, from, err := socket.ReadFrom(packet); err == nil; n, from, err = socket.ReadFrom(packet) {
			var m dnsmessage.Message
			if m.Unpack(packet[:n]) != nil {
				continue
			}
			m.Response, m.Authoritative, m.Additionals = true, true, nil
			records, question := *z.records.Load(), m.Questions[0]
			if records == nil {
				m.RCode = dnsmessage.RCodeServerFailure
			}
			for _, record := range records {
				if _, srv := record.(*dnsmessage.SRVResource); srv && question.Type == dnsmessage.TypeSRV || !srv && question.Type == dnsmessage.TypeA {
					m.Answers = append(m.Answers, dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}, Body: record})
				}
			}
			answer, _ := m.Pack()
			_, _ = socket.WriteTo(answer, from)
		}
	}()
	return z, New(Options{Resolver: &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "udp", socket.LocalAddr().String())
	}}})
}

func loopback(last byte) *dnsmessage.AResource {
	return &dnsmessage.AResource{A: [4]byte{127, 0, 0, last}}
}

func port(server *httptest.Server) int { return server.Listener.Addr().(*net.TCPAddr).Port }

// twins serves "one" at 127.0.0.1 and "two" at 127.0.0.2, on one port.
func twins(t *testing.T) (url string) {
	one := serve(t, says("one"))
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.2:", port(one)))
	if err != nil {
		t.Skipf("this system has one loopback address: %v", err)
	}
	two := &httptest.Server{Listener: listener, Config: &http.Server{Handler: says("two"), ReadHeaderTimeout: time.Minute}}
	two.Start()
	t.Cleanup(two.Close)
	return fmt.Sprint("http://catalog.test.:", port(one))
}

func TestTrafficFollowsARecordOnceAConnectionIsOld(t *testing.T) {
	z, pool := startZone(t)
	z.set(loopback(1))
	s := load(t, pool, &config.Service{URL: []string{twins(t)}}).Get("s")
	s.all()[0].transport.(*transport.HTTP1).MaxAge = 20 * time.Millisecond
	if got := get(t, s); got != "one" {
		t.Fatal(got)
	}
	z.set(loopback(2))
	eventually(t, "traffic moves", func() bool { return get(t, s) == "two" })
}

const soon = 5 * time.Millisecond

func TestDNSDiscovery(t *testing.T) {
	z, pool := startZone(t)
	z.set(loopback(1), loopback(2))
	s := load(t, pool, &config.Service{URL: []string{twins(t)}, Discovery: &config.Discovery{DNS: true, Refresh: soon}}).Get("s")
	if got := tally(t, s, 4); !maps.Equal(got, map[string]int{"one": 2, "two": 2}) {
		t.Fatal(got)
	}
	z.set(loopback(2))
	eventually(t, "traffic moves", func() bool { return tally(t, s, 4)["two"] == 4 })
}

func TestSRVPrefersTheBestPriorityThatWorks(t *testing.T) {
	z, pool := startZone(t)
	first, spare := serve(t, says("first")), serve(t, says("spare"))
	record := func(server *httptest.Server, priority uint16) *dnsmessage.SRVResource {
		return &dnsmessage.SRVResource{Priority: priority, Port: uint16(port(server)), Target: dnsmessage.MustNewName("host.test.")}
	}
	z.set(record(spare, 2), record(first, 1), loopback(1))
	s := load(t, pool, &config.Service{URL: []string{"http://catalog.test"}, Discovery: &config.Discovery{SRV: "_http._tcp.catalog.test."}}).Get("s")
	if got := tally(t, s, 4); got["first"] != 4 {
		t.Fatal(got)
	}
	first.Close()
	if got := tally(t, s, 4); got["spare"] != 4 {
		t.Fatal(got)
	}
}

func TestEureka(t *testing.T) {
	instance := func(name, status string) string {
		return fmt.Sprintf(`{"hostName":"127.0.0.1","status":%q,"port":{"$":%d,"@enabled":"true"},"securePort":{"$":443,"@enabled":"false"}}`,
			status, port(serve(t, says(name))))
	}
	var listing atomic.Value
	var asked atomic.Int32
	listing.Store("")
	registry := serve(t, func(w http.ResponseWriter, r *http.Request) {
		defer asked.Add(1)
		instances := listing.Load().(string)
		if _, password, _ := r.BasicAuth(); r.URL.Path != "/eureka/apps/CATALOG" || password != "pass" || instances == "" {
			http.NotFound(w, r)
		} else if r.Header.Get("Accept") != "application/json" {
			says("<application/>")(w, r)
		} else {
			says(`{"application":{"name":"CATALOG","instance":`+instances+`}}`)(w, r)
		}
	})
	empty := serve(t, says(`{"application":{"instance":[]}}`)) // a peer that has just started
	s := load(t, New(Options{}), &config.Service{URL: []string{"http://catalog"}, Discovery: &config.Discovery{
		Eureka: []string{nowhere(), empty.URL, strings.Replace(registry.URL, "//", "//user:pass@", 1) + "/eureka/"}, App: "catalog", Refresh: soon,
	}}).Get("s")
	if got := get(t, s); got != "UNAVAILABLE" {
		t.Fatal(got)
	}
	listing.Store("[" + instance("a", "UP") + "," + instance("starting", "STARTING") + "," + instance("b", "UP") + "]")
	eventually(t, "those that are up share the calls", func() bool { return maps.Equal(tally(t, s, 6), map[string]int{"a": 3, "b": 3}) })
	listing.Store(instance("c", "UP"))
	eventually(t, "traffic moves", func() bool { return tally(t, s, 3)["c"] == 3 })
	for _, useless := range []string{"", "[]"} {
		listing.Store(useless)
		since := asked.Load()
		eventually(t, "the registry is asked again", func() bool { return asked.Load() > since+2 })
		if got := get(t, s); got != "c" {
			t.Errorf("the last good list was dropped: %s", got)
		}
	}
}
