// Package slowpage times a page whose core data takes 1.5 s, and whose two
// non-core calls take 3 s each.
package slowpage

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/mainstay/mainstay/bench/harness"
)

// Command times the page under each of Mainstay's ways to serve it.
var Command = harness.Command{
	Name: "slowpage", Summary: "when a page with slow services first shows, and when it is whole",
	Flags: func(*flag.FlagSet) harness.Run { return run },
}

// endpoints are the slow service's. Each reply has a word of its own, by which it is found in a response.
var endpoints = []struct {
	path, word string
	delay      time.Duration
}{
	{"/product", "lantern", 1500 * time.Millisecond},
	{"/reviews", "bright", 3 * time.Second},
	{"/related", "wick", 3 * time.Second},
}

const (
	serviceAddress = "127.0.0.1:4000"

	plain    = `{ page { product { text } reviews { text } related { text } } }`
	nested   = `{ page { product { text reviews { text } related { text } } } }`
	deferred = `{ page { product { text } ... @defer { reviews { text } } ... @defer { related { text } } } }`
)

// timing says when a page's core data arrived, and when it ended, with or without the rest.
type timing struct {
	core, end time.Duration
	whole     bool
}

func run(ctx context.Context, lab *harness.Lab) error {
	stop, err := serve()
	if err != nil {
		return err
	}
	defer stop()

	table := harness.NewTable("A page with core data of 1.5 s and two non-core calls of 3 s", "How it is served", "Core shows, s", "Ends, s", "Page")
	add := func(name string, t timing) {
		state := "degraded"
		if t.whole {
			state = "whole"
		}
		table.Add(name, fmt.Sprintf("%.2f", t.core.Seconds()), fmt.Sprintf("%.2f", t.end.Seconds()), state)
	}

	start := time.Now()
	for _, e := range endpoints {
		if _, err := harness.Get(ctx, "http://"+serviceAddress+e.path); err != nil {
			return err
		}
	}
	add("One call after another, with no gateway", timing{time.Since(start), time.Since(start), true})

	for _, way := range []struct {
		name, settings, query string
		whole                 bool
	}{
		{"Non-core calls together, after the core", "patient.yaml", nested, true},
		{"All calls at once, with a deadline that allows them", "patient.yaml", plain, true},
		{"All calls at once, under default settings", "default.yaml", plain, false},
		{"All calls at once, cut off by the default deadline", "timeouts.yaml", plain, false},
		{"All calls at once, with @defer", "timeouts.yaml", deferred, true},
	} {
		gateway, err := harness.Mainstay("bench/slowpage/"+way.settings).Start(ctx, lab)
		if err != nil {
			return err
		}
		t, err := fetch(ctx, gateway.URL(), way.query)
		gateway.Stop()
		if err == nil && t.whole != way.whole {
			err = fmt.Errorf("whole is %v, and should be %v", t.whole, way.whole)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", way.name, err)
		}
		add(way.name, t)
	}
	fmt.Print(table)
	return nil
}

func serve() (stop func(), err error) {
	listener, err := net.Listen("tcp", serviceAddress)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	for _, e := range endpoints {
		mux.HandleFunc(e.path, func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(e.delay)
			fmt.Fprintf(w, `{"text": %q}`, e.word)
		})
	}
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	return func() { _ = server.Close() }, nil
}

func fetch(ctx context.Context, url, query string) (t timing, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(harness.Request(query)))
	if err != nil {
		return t, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "multipart/mixed;deferSpec=20220824, application/json")
	start := time.Now()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return t, err
	}
	defer response.Body.Close()

	var body []byte
	has := func(i int) bool { return bytes.Contains(body, []byte(endpoints[i].word)) }
	for chunk := make([]byte, 4096); err == nil; {
		var n int
		n, err = response.Body.Read(chunk)
		if body = append(body, chunk[:n]...); t.core == 0 && has(0) {
			t.core = time.Since(start)
		}
	}
	if !errors.Is(err, io.EOF) {
		return t, err
	} else if t.core == 0 {
		return t, fmt.Errorf("no core data: %s", body)
	}
	t.end, t.whole = time.Since(start), has(1) && has(2)
	return t, nil
}
