package lifecycle_test

import (
	"bufio"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/mainstay/mainstay/gateway"
)

func TestReloadsAndAShutdownUnderLoadDropNoRequest(t *testing.T) {
	g := newProject(t).start("")
	var answered atomic.Int64
	var clients sync.WaitGroup
	for i := range 8 {
		// Each keeps one connection, and net/http never sends a POST again. So it
		// stops at the first error, which must be that of dialling a closed port.
		client := &running{t: t, address: g.address, scheme: "http", client: &http.Client{Transport: &http.Transport{}}}
		query := []string{"{ item { id } }", "mutation { item: write { id } }"}[i%2]
		clients.Go(func() {
			for {
				body, err := client.query(query)
				if errors.Is(err, syscall.ECONNREFUSED) {
					return
				} else if body != `{"data":{"item":{"id":"1"}}}` {
					t.Errorf("a request was dropped: %s %v", body, err)
					return
				}
				answered.Add(1)
			}
		})
	}

	for version := 1; version <= 100; version++ {
		before := answered.Load()
		g.write("schema.graphqls", schemaAt(version))
		g.hangUp()
		g.awaitVersion(version)
		await(t, "more load", func() bool { return answered.Load() > before || t.Failed() })
	}
	g.shutDown()
	clients.Wait()
	if err := g.stopped(); err != nil {
		t.Error(err)
	}
	t.Logf("%d requests were answered", answered.Load())
}

func TestASubscriptionOutlivesAReload(t *testing.T) {
	g := newProject(t).start("")
	events, err := g.open(t.Context(), "subscription { items { again { id } } }", "Accept", "text/event-stream")
	if err != nil {
		t.Fatal(err)
	}
	defer events.Body.Close()
	g.write("schema.graphqls", schemaAt(1))
	g.hangUp()
	g.awaitVersion(1)

	lines, enough := bufio.NewScanner(events.Body), g.service.events.Load()+20
	for seen := int64(0); seen < enough; {
		if !lines.Scan() {
			t.Fatalf("it ended after %d events: %v", seen, lines.Err())
		}
		if event, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
			if seen++; event != `{"data":{"items":{"again":{"id":"1"}}}}` {
				t.Fatal(event)
			}
		}
	}
}

func TestABrokenFileLeavesTheRunningVersionServing(t *testing.T) {
	g := newProject(t).start("")
	g.write("schema.graphqls", strings.Replace(schemaAt(1), "steady", "stedy", 1))
	g.hangUp()
	g.awaitLog("schema.graphqls:4")
	g.awaitVersion(0)

	g.write("schema.graphqls", schemaAt(1))
	for settings, want := range map[string]string{
		"store: sqlite:other.db":                 "store cannot change while the gateway runs",
		"documents: {manifests: [missing.json]}": "missing.json",
	} {
		g.configure(settings)
		g.hangUp()
		g.awaitLog(want)
		g.awaitVersion(0)
	}
	g.configure("")
	g.hangUp()
	g.awaitVersion(1)
}

func TestSavingReloadsUnderDev(t *testing.T) {
	g := newProject(t).start("schema: ['*.graphqls']", gateway.Dev())
	g.write("next.tmp", schemaAt(1))
	if err := os.Rename(filepath.Join(g.dir, "next.tmp"), filepath.Join(g.dir, "schema.graphqls")); err != nil {
		t.Fatal(err)
	}
	g.awaitVersion(1)

	g.write("added.graphqls", "type {")
	g.awaitLog("added.graphqls:1")
	g.write("schema.graphqls", schemaAt(2))
	g.write("added.graphqls", "type Added { id: ID }")
	g.awaitVersion(2)
}

func (g *running) status(url string) int {
	response, err := g.client.Get(url)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestShutdownFailsReadinessAndLetsWritesFinish(t *testing.T) {
	g := newProject(t).start("shutdown: {delay: 2s}")
	events, err := g.open(t.Context(), "subscription { items { id } }", "Accept", "text/event-stream")
	if err != nil {
		t.Fatal(err)
	}
	written := make(chan string, 1)
	go func() {
		body, err := g.query("mutation { held }", "Idempotency-Key", "0123456789-0123456789-0123456789")
		written <- fmt.Sprint(body, err)
	}()
	<-g.service.holding

	g.shutDown()
	await(t, "/readyz to fail", func() bool { return g.status("http://"+g.address+"/readyz") == http.StatusServiceUnavailable })
	g.awaitVersion(0) // it still serves during the delay
	if rest, err := io.ReadAll(events.Body); err != nil || strings.Contains(string(rest), "complete") {
		t.Errorf("the subscription must end cleanly and without \"complete\": %v", err)
	}
	await(t, "the port to close", func() bool { return g.status("http://"+g.address+"/healthz") == 0 })
	if status := g.status("http://" + g.admin + "/metrics"); status != http.StatusOK {
		t.Errorf("/metrics answered %d while draining", status)
	}

	close(g.service.release)
	if got := <-written; got != `{"data":{"held":"written"}}<nil>` {
		t.Errorf("the write got %s", got)
	}
	if err := g.stopped(); err != nil {
		t.Error(err)
	}
}

func TestShutdownGivesUpAfterItsTimeout(t *testing.T) {
	g := newProject(t).start("shutdown: {timeout: 50ms}")
	go func() {
		_, _ = g.query("mutation { held }")
		close(g.service.release)
	}()
	<-g.service.holding
	g.shutDown()
	if err := g.stopped(); err == nil || !strings.Contains(err.Error(), "shutdown.timeout") {
		t.Errorf("got %v", err)
	}
}

func TestASlowRequestIsCutOff(t *testing.T) {
	g := newProject(t).start("limits: {requestTime: 300ms}")
	for sent, want := range map[string]string{
		"POST /graphql HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nContent-Length: 99\r\n\r\n{": "limits.requestTime",
		"POST /graphql HTTP/1.1\r\n": "", // with no header there is no request to answer
	} {
		conn, err := net.Dial("tcp", g.address)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		fmt.Fprint(conn, sent)
		if got, err := io.ReadAll(conn); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("got %q, %v", got, err)
		}
	}

	// The limit is on the request alone.
	time.AfterFunc(600*time.Millisecond, func() { close(g.service.release) })
	if body, err := g.query("mutation { held }"); !strings.Contains(body, "written") {
		t.Errorf("a slow answer: %s %v", body, err)
	}
}

// certify gives the project a new certificate, and the client trust in that one alone.
func (g *running) certify() {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}}
	der, err := x509.CreateCertificate(nil, template, template, public, private)
	if err != nil {
		g.t.Fatal(err)
	}
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	g.write("cert.pem", string(certificate))
	g.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	g.client.CloseIdleConnections()
	g.scheme, g.client = "https", &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}}
}

func TestTLS(t *testing.T) {
	g := newProject(t)
	g.certify()
	g.start("tls: {cert: cert.pem, key: key.pem}\nlimits: {subscriptions: 2}").awaitVersion(0)
	g.certify()
	g.hangUp()
	g.awaitVersion(0)

	for _, want := range []int{http.StatusOK, http.StatusOK, http.StatusTooManyRequests} {
		events, err := g.open(t.Context(), "subscription { items { id } }", "Accept", "text/event-stream")
		if err != nil || events.ProtoMajor != 2 || events.StatusCode != want {
			t.Fatalf("subscriptions on one HTTP/2 connection: got %v and %v, want %d", events, err, want)
		}
	}

	g.write("key.pem", "half a key")
	g.hangUp()
	g.awaitLog("key.pem")
	g.awaitVersion(0)
}
