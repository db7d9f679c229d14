package deploy_test

import (
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mainstay/mainstay/cli"
	"github.com/mainstay/mainstay/cli/demo"
	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/e2e/internal/tool"
	"github.com/mainstay/mainstay/internal/golden"
	"github.com/mainstay/mainstay/internal/value"
)

func TestAlertRules(t *testing.T) {
	tool.Run(t, deploy+"/prometheus", tool.Path(t, "promtool"), "test", "rules", "alerts_test.yaml")
}

// A query that names a metric or a label which the gateway lacks is valid, and silently gives nothing.
func TestEveryQueryFindsDataInAPrometheusThatScrapesTheDemo(t *testing.T) {
	shop, err := demo.Start(demo.Options{Project: os.DirFS("../.."), Public: listen(t), Admin: listen(t), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer shop.Close()
	admin := strings.Trim(strings.TrimPrefix(shop.Dashboard, "http://"), "/")
	if cli.Run(t.Context(), cli.New(), []string{"switch", "off", "Product.seller", "--admin", "http://" + admin}) != 0 {
		t.Fatal("the switch was refused")
	}
	api := startPrometheus(t, admin)

	pending := map[string]bool{}
	variables := strings.NewReplacer("$job", "mainstay", "$__rate_interval", "1m")
	for _, panel := range value.FromJSON([]byte(read(t, "grafana/dashboard.json"))).Get("panels").Items() {
		for _, target := range panel.Get("targets").Items() {
			pending[variables.Replace(target.Get("expr").Text())] = true
		}
	}
	// An alert's own query is empty while all is well, so what it selects is asked for instead.
	for _, selector := range regexp.MustCompile(`\b(mainstay_\w+|up\b)(\{[^}]*\})?`).FindAllString(read(t, "prometheus/alerts.yaml"), -1) {
		pending[selector] = true
	}
	const coreAlert = `ALERTS{alertname="MainstayCoreDataFailing", service="catalog"}`
	pending[coreAlert], pending[`absent(ALERTS{alertname=~"MainstayDown|MainstayStoreDown"})`] = true, true

	for deadline := time.Now().Add(time.Minute); len(pending) > 0; time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("these found no data:\n%s", strings.Join(slices.Sorted(maps.Keys(pending)), "\n"))
		}
		ask(t, shop, `{ product(id: "lantern") { name seller { name } } }`, "")
		ask(t, shop, `{ product(id: "lantern") { name } }`, "catalog")
		ask(t, shop, `{ typo }`, "")
		maps.DeleteFunc(pending, func(query string, _ bool) bool {
			return get(api+"query?query="+url.QueryEscape(query)).Get("data").Get("result").Len() > 0
		})
	}
	for _, rule := range get(api + "rules").Get("data").Get("groups").Index(0).Get("rules").Items() {
		golden.Equal(t, "the health of "+rule.Get("name").Text(), rule.Get("health").Text(), "ok")
	}
}

// startPrometheus runs deploy's own settings with another target and shorter intervals, and returns the URL of its API.
func startPrometheus(t *testing.T, target string) string {
	t.Helper()
	dir, program := t.TempDir(), tool.Path(t, "prometheus")
	text, _, _ := strings.Cut(read(t, "prometheus/prometheus.yaml"), "dns_sd_configs:")
	text = strings.Replace(text, "15s", "200ms", 1) + "static_configs: [{targets: [\"" + target + "\"]}]\nglobal: {evaluation_interval: 200ms}\n"
	for name, content := range map[string]string{"prometheus.yml": text, "alerts.yaml": read(t, "prometheus/alerts.yaml"), "admin-token": "unused"} {
		golden.Write(t, filepath.Join(dir, name), content)
	}
	golden.Write(t, filepath.Join(dir, "unchanged.yml"), read(t, "prometheus/prometheus.yaml"))
	tool.Run(t, dir, tool.Path(t, "promtool"), "check", "config", "unchanged.yml")

	free := listen(t)
	free.Close()
	server := tool.Command(t, dir, program, "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=warn", "--web.listen-address="+free.Addr().String())
	server.Stderr = t.Output()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	return "http://" + free.Addr().String() + "/api/v1/"
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

func read(t *testing.T, name string) string {
	t.Helper()
	return gatewaytest.Files(t, deploy+"/"+name)[deploy+"/"+name]
}

func ask(t *testing.T, shop *demo.Demo, query, drill string) {
	t.Helper()
	body, _ := json.Marshal(gatewaytest.Request{Query: query})
	post, _ := http.NewRequest(http.MethodPost, shop.Origin+"/graphql", bytes.NewReader(body))
	post.Header = http.Header{"Content-Type": {"application/json"}, "Mainstay-Drill": {drill}}
	response, err := http.DefaultClient.Do(post)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
}

// get returns null while Prometheus is starting.
func get(address string) value.Value {
	response, err := http.Get(address)
	if err != nil {
		return value.Value{}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return value.FromJSON(body)
}
