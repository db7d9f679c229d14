package telemetry_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/server/telemetry"
)

// stuckOutput takes nothing until it is freed.
type stuckOutput struct {
	freed chan struct{}
	text  bytes.Buffer
}

func (o *stuckOutput) Write(p []byte) (int, error) {
	<-o.freed
	return o.text.Write(p)
}

func TestAStuckLogHoldsUpNoRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		output, cfg := &stuckOutput{freed: make(chan struct{})}, config.Default()
		cfg.Log.Requests, cfg.Log.Level, cfg.Admin.Token = true, "error", config.NewSecret("admin-s3cret")
		log := telemetry.New(telemetry.Options{Output: output, Format: "json"})
		if err := log.Configure(cfg, &schema.Schema{}); err != nil {
			t.Fatal(err)
		}
		caller := &resolvers.Caller{Subject: "\xff\"\n", Header: http.Header{"Graphql-Client-Name": {cfg.Admin.Token.Value()}}}
		for i := range 1 + 20_007 {
			_, ended := log.Started(t.Context(), caller, ast.Query, "Page")
			if ended(); i == 0 {
				time.Sleep(time.Second)
			}
		}
		close(output.freed)
		log.Close()

		lines := strings.Split(strings.TrimSpace(output.text.String()), "\n")
		first, last := lines[0], lines[len(lines)-1]
		if len(lines) != 1+20_000+1 || !json.Valid([]byte(first)) || strings.Contains(first, "s3cret") || !strings.Contains(last, `"skipped":7`) {
			t.Errorf("%d lines, from\n%s\nto\n%s", len(lines), first, last)
		}
	})
}
