package config_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/golden"
	"github.com/mainstay/mainstay/internal/problem"
)

func env(pairs ...string) config.Option {
	return config.WithEnv(func(name string) (string, bool) {
		for pair := range slices.Chunk(pairs, 2) {
			if pair[0] == name {
				return pair[1], true
			}
		}
		return "", false
	})
}

func load(t testing.TB, text string, opts ...config.Option) (*config.Config, problem.List) {
	t.Helper()
	return config.Load(golden.Write(t, filepath.Join(t.TempDir(), config.DefaultFile), text), opts...)
}

func mustLoad(t *testing.T, text string, opts ...config.Option) *config.Config {
	t.Helper()
	cfg, problems := load(t, text, opts...)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	return cfg
}

func TestMistakes(t *testing.T) {
	golden.Run(t, func(t *testing.T) string {
		_, problems := config.Load(config.DefaultFile, env("PASSWORD", "hunter2", "LINE", "hunter2\n", "EMPTY", ""))
		if strings.Contains(problems.Error(), "hunter2") {
			t.Errorf("a secret is printed:\n%v", problems)
		}
		return problems.Error()
	})
}

func TestDefaults(t *testing.T) {
	for _, text := range []string{"", "# nothing yet\n", "---\n", "%YAML 1.2\n---\nadmin:\n...\n", "admin:\nlimits: {}\nservices:\n"} {
		cfg := mustLoad(t, text)
		dir := filepath.Dir(cfg.File)
		golden.Equal(t, "schema", cfg.Schema[0], filepath.Join(dir, "schema.graphqls"))
		golden.Equal(t, "store", cfg.Store, "sqlite:"+filepath.Join(dir, "mainstay.db"))
		golden.Equal(t, "publicUrl", cfg.PublicURL, "http://127.0.0.1:8080")
		golden.Equal(t, "admin.listen", cfg.Admin.Listen, "127.0.0.1:9090")
		golden.Equal(t, "limits", cfg.Limits, fmt.Sprint(config.DefaultLimits()))
	}
	golden.Equal(t, "publicUrl", mustLoad(t, "listen: ':443'\ntls: {cert: c.pem, key: k.pem}").PublicURL, "https://127.0.0.1:443")
	golden.Equal(t, "publicUrl", mustLoad(t, "listen: '[::1]:80'").PublicURL, "http://[::1]:80")
}

func TestValues(t *testing.T) {
	cfg := mustLoad(t, `
deadline: ${DEADLINE:-2s}
limits: {reply: 1MiB, body: 1000, tokens: 10_000}
log: {level: WARN}
admin: {listen: 127.0.0.1:9091, token: a:b#c}
tracing: {endpoint: http://127.0.0.1:4318/v1}
services:
  a: &shared
    url: ${URL}
    forward: authorization
    retries: ${RETRIES}
    breaker: {minCalls: 5}
    headers: {x-pin: 007, x-version: 1.10, x-flag: true, x-raw: "$${NOT_READ} $5", x-empty: "${EMPTY:-unset}", x-tag: !!str 1}
    select: >-
      .data
      | .items
  b:
    retries: 3
    <<: *shared
    url: [http://127.0.0.1:1, http://127.0.0.1:2]
`, env("URL", "http://127.0.0.1:1/v1", "RETRIES", "0", "EMPTY", ""))
	a, b := cfg.Services["a"], cfg.Services["b"]
	golden.Equal(t, "deadline", cfg.Deadline, "2s")
	golden.Equal(t, "limits", []any{cfg.Limits.Reply, cfg.Limits.Body, cfg.Limits.Tokens, cfg.Limits.Depth}, "[1048576 1000 10000 32]")
	golden.Equal(t, "admin", []any{cfg.Admin.Listen, cfg.Admin.Token.Value()}, "[127.0.0.1:9091 a:b#c]")
	golden.Equal(t, "tracing", []any{cfg.Tracing.Endpoint, cfg.Tracing.Sample}, "[http://127.0.0.1:4318/v1 1]")
	golden.Equal(t, "log.level", cfg.Log.Level, "warn")
	golden.Equal(t, "a", []any{a.Name, a.URL, a.Forward, a.Retries, a.Select}, "[a [http://127.0.0.1:1/v1] [Authorization] 0 .data | .items]")
	golden.Equal(t, "a.breaker", a.Breaker, fmt.Sprint(config.Breaker{FailureRate: 0.5, MinCalls: 5, OpenFor: 5 * time.Second}))
	headers := map[string]string{}
	for name, line := range a.Headers {
		headers[name] = line.Value()
	}
	golden.Equal(t, "a.headers", headers, "map[x-empty:unset x-flag:true x-pin:007 x-raw:${NOT_READ} $5 x-tag:1 x-version:1.10]")
	golden.Equal(t, "b", []any{b.Name, len(b.URL), b.Retries, b.Breaker.MinCalls}, "[b 2 3 5]")
}

// Whatever a variable holds, it is neither parsed as YAML nor expanded again.
func TestVariablesStayText(t *testing.T) {
	pieces := []string{"\n", ": ", "# ", `"`, "'", "{", "}", "[", "${TOKEN}", "$$", "*a", "null", "listen: x", `\`, "é", " "}
	random := rand.New(rand.NewPCG(1, 2))
	file := golden.Write(t, filepath.Join(t.TempDir(), config.DefaultFile), "admin:\n  token: ${TOKEN}\n")
	for range 300 {
		var token strings.Builder
		for range random.IntN(6) {
			token.WriteString(pieces[random.IntN(len(pieces))])
		}
		cfg, problems := config.Load(file, env("TOKEN", token.String()))
		if len(problems) > 0 || cfg.Admin.Token.Value() != token.String() {
			t.Fatalf("%q came out as %q: %v", token.String(), cfg.Admin.Token.Value(), problems)
		}
	}
}

func TestAllowUnset(t *testing.T) {
	const text = `
listen: ${LISTEN}
deadline: ${DEADLINE}
store: ${DATABASE_URL}
origins: ${ORIGIN}
admin: {listen: ":9090", token: "${TOKEN}"}
rateLimit: {requests: "${RATE}", per: 1s}
auth: {secret: "${KEY}", issuer: "${ISSUER}", audience: shop}
services:
  a:
    url: ${URL}
    discovery: {dns: "${DNS}"}
    webhook: {match: .id, verify: {scheme: standard, secret: "${HOOK}"}}
`
	mustLoad(t, text, env(), config.AllowUnset())
	_, problems := load(t, text+"    retris: 1\n", env(), config.AllowUnset())
	golden.Equal(t, "the number of problems", len(problems), "1")
}

func TestSavedOnWindows(t *testing.T) {
	const text = "# café\r\nservices:\r\n  a:\r\n    url: http://127.0.0.1:1\r\n    retris: 1\r\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, saved := range []string{text, "\uFEFF" + text, utf16} {
		cfg, problems := load(t, saved)
		if len(problems) != 1 || problems[0].Line != 5 || problems[0].Column != 5 || cfg.Services["a"].URL[0] != "http://127.0.0.1:1" {
			t.Errorf("%q: %v", saved, problems)
		}
	}
	_, problems := load(t, "\n# caf\xe9\n")
	golden.Equal(t, "the problem", problems[0].Message, "line 2 is not UTF-8 text; save the file as UTF-8")
}

func TestSchemaFiles(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "shop [old] {1}")
	for _, name := range []string{"z.graphqls", "a.graphqls", "deep/er/b.graphqls", "../shared/c.graphqls", "notes.txt"} {
		golden.Write(t, filepath.Join(dir, name), "")
	}
	cfg, _ := config.Load(golden.Write(t, filepath.Join(dir, config.DefaultFile), `schema: [z.graphqls, "**/*.graphqls", ../shared/*, "*.gql"]`))
	files, problems := cfg.SchemaFiles()
	for i, file := range files {
		files[i] = filepath.Base(file)
	}
	golden.Equal(t, "the files", files, "[z.graphqls a.graphqls b.graphqls c.graphqls]")
	if len(problems) != 1 || !strings.Contains(problems[0].Message, "*.gql") {
		t.Errorf("the problems are %v", problems)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("services:\n  a: &a {url: \"${A:-http://h}\", headers: {k: v}}\n  b: {<<: [*a], retries: 2}\n")
	f.Add("admin: &a {<<: *a}\norigins: [~, 1, {a: b}]\n? x\n: !!str |\n  y\n")
	file := filepath.Join(f.TempDir(), config.DefaultFile)
	f.Fuzz(func(t *testing.T, text string) {
		cfg, problems := config.Load(golden.Write(t, file, text), env())
		if cfg == nil && problems.Err() == nil {
			t.Error("there are neither settings nor an error")
		}
	})
}

func TestEurekaTakesSpringsDefaultZone(t *testing.T) {
	cfg := mustLoad(t, `services: {a: {url: "http://a", discovery: {app: a, eureka: ["${ZONE}", "http://three/eureka"]}}}`,
		env("ZONE", "http://u:a,b@one:8761/eureka/, HTTP://two/eureka/,"))
	golden.Equal(t, "eureka", cfg.Services["a"].Discovery.Eureka, "[http://u:a,b@one:8761/eureka/ HTTP://two/eureka/ http://three/eureka]")
}
