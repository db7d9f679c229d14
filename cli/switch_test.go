package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/cli"
	"github.com/mainstay/mainstay/e2e/gatewaytest"
)

func TestSwitchSteersARunningGateway(t *testing.T) {
	t.Setenv("MAINSTAY_ADMIN_TOKEN", "")
	t.Setenv("SOCIAL_KEY", "a secret")
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `"yes"`) }))
	defer service.Close()
	port := httptest.NewUnstartedServer(nil)
	g := gatewaytest.Start(t, map[string]string{
		"schema.graphqls": `type Query { motto: String @http(service: "social", get: "/") }`,
		"mainstay.yaml": fmt.Sprintf("admin: {listen: %q, token: a-long-admin-token-0123456789}\nservices: {social: {url: %q, headers: {x-key: '${SOCIAL_KEY}'}}}",
			port.Listener.Addr(), service.URL),
	})
	port.Config.Handler = g.Admin()
	port.Start()
	defer port.Close()

	// An operator's shell lacks the services' secrets.
	if err := os.Unsetenv("SOCIAL_KEY"); err != nil {
		t.Fatal(err)
	}
	settings := "--config=" + filepath.Join(g.Dir, "mainstay.yaml")
	for _, step := range []struct {
		args         []string
		exit         int
		says, errors string
	}{
		{[]string{"list", settings}, 0, "Nothing is switched off.", ""},
		{[]string{"off", "socail", settings}, 1, "nor a service (social)", ""},
		{[]string{"off", "social", "--for=0s", settings}, 1, "--for must be above zero", ""},
		{[]string{"off", "social", "--admin", port.URL}, 1, "token is missing or wrong", ""},
		{[]string{"off", "social", "--admin", service.URL}, 1, "not as an admin port would", ""},
		{[]string{"social", "off"}, 1, "unknown command", ""},
		{[]string{"off", "social", "--for=1h", settings}, 0, "social  off for ", "motto SWITCHED_OFF"},
		{[]string{"off", "social", settings}, 0, "social  off until it is switched on", "motto SWITCHED_OFF"},
		{[]string{"on", "social", settings}, 0, "Nothing is switched off.", ""},
	} {
		var out strings.Builder
		root := cli.New()
		root.SetOut(&out)
		root.SetErr(&out)
		if exit := cli.Run(t.Context(), root, append([]string{"switch"}, step.args...)); exit != step.exit || !strings.Contains(out.String(), step.says) {
			t.Errorf("%v: exit %d: %s", step.args, exit, &out)
		}
		if got := g.Query("{ motto }"); got.Errors() != step.errors {
			t.Errorf("after %v: %s", step.args, got.Body)
		}
	}
}
