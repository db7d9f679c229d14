package grpc_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/internal/protoserve"
	"github.com/mainstay/mainstay/internal/value"
)

func TestAnUnknownAnyCostsOnlyItself(t *testing.T) {
	const proto = `syntax = "proto3";
		import "google/protobuf/any.proto";
		import "google/protobuf/empty.proto";
		service Jobs { rpc Get(google.protobuf.Empty) returns (Job); }
		message Job { string name = 1; repeated %s details = 2; }
		message Note { string text = 1; }
		message Packed { string url = 1; bytes content = 2; }`
	server, err := protoserve.New(fmt.Sprintf(proto, "Packed"), map[string]protoserve.Handler{
		"Get": func(_ context.Context, _ value.Value, send func(string) error) error {
			return send(`{"name": "a", "details": [{"url": "x/Newer", "content": "CAE="}, {"url": "x/Note", "content": "CgJoaQ=="}]}`)
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	gw := gatewaytest.Start(t, map[string]string{
		"mainstay.yaml": `services: {s: {url: "` + listen(t, server) + `", proto: jobs.proto}}`,
		"jobs.proto":    fmt.Sprintf(proto, "google.protobuf.Any"),
		"schema.graphqls": `scalar JSON
			type Query { job: Job! @grpc(service: "s", method: "Jobs/Get") }
			type Job { name: String!, details: [JSON!]!, notes: [Note]! @value(jq: ".details") }
			type Note { text: String! }`,
	})
	response := gw.Query(`{job {name details notes {text}}}`)
	want := `{"job":{"name":"a","details":[{"@type":"x/Newer","@base64":"CAE="},{"@type":"x/Note","text":"hi"}],"notes":[null,{"text":"hi"}]}}`
	if response.Data() != want || response.Errors() != "job.notes.0.text BAD_UPSTREAM_DATA" || !strings.Contains(gw.Log(), "type=x/Newer") {
		t.Errorf("got %s", response.Body)
	}
}
