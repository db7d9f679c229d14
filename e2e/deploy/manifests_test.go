// Package deploy_test checks the files in deploy/ with their own tools, as far as that needs no container engine.
package deploy_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/mainstay/mainstay/cli"
	"github.com/mainstay/mainstay/cli/mock"
	"github.com/mainstay/mainstay/e2e/internal/tool"
	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/golden"
	"github.com/mainstay/mainstay/internal/value"
)

const (
	deploy   = "../../deploy"
	settings = deploy + "/project/mainstay.yaml"
)

// checkSettings runs `mainstay check` in a container's environment, and checks that the container is given time to stop.
func checkSettings(t *testing.T, env map[string]string, grace time.Duration) *config.Config {
	t.Helper()
	for name, text := range env {
		t.Setenv(name, text)
	}
	root := cli.New()
	root.SetOut(t.Output())
	root.SetErr(t.Output())
	if cli.Run(t.Context(), root, []string{"check", "--strict", "--config", settings}) != 0 {
		t.FailNow()
	}
	cfg, _ := config.Load(settings)
	if needed := cfg.Shutdown.Delay + 2*cfg.Shutdown.Timeout; grace <= needed {
		t.Errorf("the container gets %v to stop, and may need %v", grace, needed)
	}
	return cfg
}

func TestCompose(t *testing.T) {
	t.Setenv("ADMIN_TOKEN", "a token")
	t.Setenv("POSTGRES_PASSWORD", "a/password")
	var file struct {
		Services map[string]struct {
			Environment map[string]string
			Grace       string `json:"stop_grace_period"`
			Ports       []struct{ Target int }
		}
	}
	if err := json.Unmarshal([]byte(tool.Run(t, deploy, tool.Path(t, "docker-compose"), "config", "--format", "json")), &file); err != nil {
		t.Fatal(err)
	}
	container := file.Services["gateway"]
	grace, _ := time.ParseDuration(container.Grace)
	cfg := checkSettings(t, container.Environment, grace)
	golden.Equal(t, "the ports", fmt.Sprintf(":%d :%d", container.Ports[0].Target, container.Ports[1].Target), cfg.Listen+" "+cfg.Admin.Listen)
}

func TestKubernetes(t *testing.T) {
	objects := map[string]value.Value{}
	for text := range strings.SplitSeq(tool.Run(t, deploy, tool.Path(t, "kustomize"), "build"), "\n---\n") {
		var decoded map[string]any
		if err := yaml.Unmarshal([]byte(text), &decoded); err != nil {
			t.Fatal(err)
		}
		object := value.Marshal(decoded)
		objects[object.Get("kind").Text()+"/"+object.Get("metadata").Get("name").Text()] = object
	}
	pod := objects["Deployment/mainstay"].Get("spec").Get("template").Get("spec")
	container := pod.Get("containers").Index(0)

	env := map[string]string{}
	for name, text := range objects["ConfigMap/"+container.Get("envFrom").Index(0).Get("configMapRef").Get("name").Text()].Get("data").Members() {
		env[name] = text.Text()
	}
	secret := map[string]string{"ADMIN_TOKEN": "a token", "DATABASE_URL": "postgres://db.invalid/shop", "REDIS_URL": "redis://redis.invalid"}
	for _, variable := range container.Get("env").Items() {
		if key := variable.Get("valueFrom").Get("secretKeyRef").Get("key"); key.Exists() {
			env[variable.Get("name").Text()] = secret[key.Text()]
		}
	}
	grace, _ := time.ParseDuration(pod.Get("terminationGracePeriodSeconds").Text() + "s")
	cfg := checkSettings(t, env, grace)
	ports := container.Get("ports")
	golden.Equal(t, "the ports", fmt.Sprintf(":%s :%s", ports.Index(0).Get("containerPort"), ports.Index(1).Get("containerPort")), cfg.Listen+" "+cfg.Admin.Listen)

	gw, err := gateway.New(settings, mock.Services())
	if err != nil {
		t.Fatal(err)
	}
	defer gw.Close()
	for _, probe := range []string{"startupProbe", "readinessProbe", "livenessProbe"} {
		response := httptest.NewRecorder()
		gw.ServeHTTP(response, httptest.NewRequest(http.MethodGet, container.Get(probe).Get("httpGet").Get("path").Text(), nil))
		golden.Equal(t, probe, response.Code, "200")
	}
}
