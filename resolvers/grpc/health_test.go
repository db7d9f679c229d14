package grpc

import (
	"net"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

func TestHealthProtocol(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server, status := grpc.NewServer(), health.NewServer()
	healthpb.RegisterHealthServer(server, status)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	cfg := config.Default()
	cfg.Services = map[string]*config.Service{"s": {URL: []string{"http://" + listener.Addr().String()}, Health: "/grpc.health.v1.Health/Check"}}
	services, _ := upstream.New(upstream.Options{}).Load(cfg)
	defer services.Close()
	r := New(&schema.Field{Source: &schema.GRPC{}}, services.Get("s"), &Protos{})

	if err := r.CheckHealth(t.Context()); err != nil {
		t.Errorf("while serving: %v", err)
	}
	for _, end := range []func(){status.Shutdown, server.Stop} {
		end()
		if err := r.CheckHealth(t.Context()); err == nil || !err.NotTaken() || !err.IsOutage() {
			t.Errorf("while not serving: %#v", err)
		}
	}
}
