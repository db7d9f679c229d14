package gateway_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/internal/golden"
)

// volume is a folder as Kubernetes mounts a Secret: the file is a link through ..data, which is swapped.
type volume struct {
	t   *testing.T
	dir string
}

func (v volume) hold(text string) {
	version, next := v.t.TempDir(), filepath.Join(v.dir, "..next")
	golden.Write(v.t, filepath.Join(version, "key"), text)
	_ = os.Symlink("..data/key", filepath.Join(v.dir, "key")) // which is there after the first time
	if err := os.Symlink(version, next); err != nil {
		v.t.Skip("this system has no symbolic links:", err)
	}
	if err := os.Rename(next, filepath.Join(v.dir, "..data")); err != nil {
		v.t.Fatal(err)
	}
}

func TestAnErrorPassesOnNoneOfTheGatewaysCredentials(t *testing.T) {
	t.Parallel()
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/token" {
			fmt.Fprint(w, `{"access_token": "private-token-1"}`)
			return
		}
		said := fmt.Sprint(r.Header["Authorization"], r.Header["X-Key"], r.URL.Query()["key"], r.Header["X-Version"])
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"errors": [{"message": %q}], "message": %[1]q}`, said)
	}))
	defer service.Close()
	gw := gatewaytest.Start(t, map[string]string{
		"mainstay.yaml": strings.ReplaceAll(`
services:
  s:
    url: URL/api?key=private-query-1
    headers: {x-key: private-header-1, x-version: "2022-11-28"}
    oauth2: {tokenUrl: URL/token, clientId: a, clientSecret: b}
    error: '{message, extensions: {said: [.message]}}'`, "URL", service.URL),
		"schema.graphqls": `type Query { rest: Int @http(service: "s", get: "/") @core, graph: Int @graphql(service: "s") @core }`,
	})
	if body := gw.Query("{rest graph}").Body; strings.Count(body, "[Bearer ***] [***] [***] [2022-11-28]") != 4 {
		t.Errorf("got %s", body)
	}
}

func TestSecretsFollowTheirFile(t *testing.T) {
	t.Parallel()
	first, second := strings.Repeat("first", 7), strings.Repeat("second", 6)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/odd" { // jq's error quotes it
			fmt.Fprintf(w, `{"sent": %q}`, r.Header.Get("X-Key"))
		} else {
			fmt.Fprint(w, len(r.Header.Get("X-Key"))-len("Key "))
		}
	}))
	defer service.Close()
	secrets := volume{t, t.TempDir()}
	secrets.hold(first + "\n")
	gw := gatewaytest.Start(t, map[string]string{
		"mainstay.yaml": strings.ReplaceAll(`
admin: {token: "FILE"}
auth: {secret: "FILE", issuer: a, audience: a}
services:
  s:
    url: `+service.URL+`
    headers: {x-key: "Key FILE"}
    webhook: {match: .id, verify: {scheme: token, header: x-token, secret: "FILE"}}`, "FILE", "${file:"+filepath.Join(secrets.dir, "key")+"}"),
		"schema.graphqls": `
			type Query {
				length: Int! @http(service: "s", get: "/")
				cached: Int! @http(service: "s", get: "/") @cache(ttl: "1h", tags: "\"unwritten\"")
				odd: Int! @http(service: "s", get: "/odd", select: "error(.sent)")
			}
			type Mutation {
				write: Int @http(service: "s", post: "/")
				job: Job! @http(service: "s", post: "/") @async(finish: WEBHOOK)
			}
			type Job { id: ID!, status: Status! }
			enum Status { QUEUED RUNNING DONE FAILED UNKNOWN }`,
	})

	// accepts reports, for the admin port, a JWT and a webhook, whether each takes a secret.
	expiry := time.Now().Add(time.Hour).Unix()
	accepts := func(secret string) (all [3]bool) {
		token, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"iss": "a", "aud": "a", "exp": expiry}).SignedString([]byte(secret))
		takes := func(handler http.Handler, method, path, header, line string) bool {
			request, response := httptest.NewRequest(method, path, strings.NewReader(`{"id": 1}`)), httptest.NewRecorder()
			request.Header.Set(header, line)
			handler.ServeHTTP(response, request)
			return response.Code != http.StatusUnauthorized
		}
		return [3]bool{
			takes(gw.Admin(), "GET", "/metrics", "Authorization", "Bearer "+secret),
			gw.Query("{__typename}", "Authorization", "Bearer "+token).Status == http.StatusOK,
			takes(gw, "POST", "/webhooks/s", "X-Token", secret),
		}
	}
	eventually := func(what string, holds func() bool) {
		t.Helper()
		for giveUp := time.Now().Add(20 * time.Second); !holds(); time.Sleep(50 * time.Millisecond) {
			if time.Now().After(giveUp) {
				t.Fatal("never happened:", what)
			}
		}
	}
	all, none := [3]bool{true, true, true}, [3]bool{}
	kept := func() string {
		return gw.Query("{cached}").Data() + gw.Query("mutation {write}", "Idempotency-Key", "0123456789abcdef0123456789").Data()
	}
	golden.Equal(t, "at first", []any{kept(), accepts(first), accepts(second)}, fmt.Sprint([]any{`{"cached":35}{"write":35}`, all, none}))

	secrets.hold("\uFEFF" + second + "\r\n")
	eventually("the rotation", func() bool { return gw.Query("{length}").Data() == `{"length":36}` && accepts(second) == all })
	gw.Query("{odd}")
	if err := gw.Reload(); err != nil {
		t.Fatal(err)
	}
	golden.Equal(t, "rotated", []any{kept(), accepts(first)}, fmt.Sprint([]any{`{"cached":35}{"write":35}`, none}))

	for text, complaint := range map[string]string{"": "it is empty", "a\nb": "holds a line break"} {
		secrets.hold(text)
		eventually(complaint, func() bool {
			return gw.Query("{length}").Data() == `{"length":36}` && accepts(second)[1] && strings.Contains(gw.Log(), complaint)
		})
	}
	if log := gw.Log(); strings.Contains(log, "firstfirst") || strings.Contains(log, "secondsecond") || !strings.Contains(log, "[redacted]") {
		t.Error("the log holds a secret")
	}
}
