package speed

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/valyala/fasthttp"

	"github.com/mainstay/mainstay/bench/harness"
)

// callers is the number of signed-in users. Each comes back with the same token, as real ones do.
const callers = 1000

// observed runs the page as it comes, which is with metrics, and then with what production adds: an RS256 JWT
// verified, that and a trace of every request, an opaque token looked up, a line in the log for every request,
// or an access token of the gateway's own on every call.
func observed(ctx context.Context, f *fixture) ([]harness.Workload, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	tokens := sync.OnceValue(func() (tokens []string) {
		for i := range callers {
			token := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.MapClaims{
				"sub": fmt.Sprint(i), "iss": "bench", "aud": "blog", "exp": time.Now().Add(24 * time.Hour).Unix(),
			})
			token.Header["kid"] = "1"
			signed, _ := token.SignedString(key) // an empty token would fail the workload
			tokens = append(tokens, "Bearer "+signed)
		}
		return tokens
	})
	signedIn := func(name, settings string) harness.Workload {
		w := f.workload(name, 4, PageQuery, pageAnswer, harness.Mainstay("bench/speed/mainstay/"+settings))
		w.Caller = func(n int64) string { return tokens()[n%callers] }
		return w
	}

	lookedUp := f.workload("page-lookup", 4, PageQuery, pageAnswer, harness.Mainstay("bench/speed/mainstay/lookup.yaml"))
	lookedUp.Caller = func(n int64) string { return "Bearer opaque-" + strconv.FormatInt(n%callers, 10) }

	// One server gives the public key, says whose a token is, issues access tokens, and takes traces and drops them.
	keys := fmt.Sprintf(`{"keys": [{"kty": "RSA", "kid": "1", "alg": "RS256", "e": "AQAB", "n": %q}]}`, base64.RawURLEncoding.EncodeToString(key.N.Bytes()))
	err = listen(ctx, "127.0.0.1:4004", func(listener net.Listener) error {
		return fasthttp.Serve(listener, func(c *fasthttp.RequestCtx) {
			if string(c.Path()) == "/me" {
				c.SuccessString("application/json", fmt.Sprintf(`{"login": %q}`, c.Request.Header.Peek("Authorization")))
			} else if string(c.Path()) == "/token" {
				c.SuccessString("application/json", fmt.Sprintf(`{"access_token": %q, "token_type": "Bearer", "expires_in": 10}`, tokens()[0][len("Bearer "):]))
			} else if c.IsGet() {
				c.SuccessString("application/json", keys)
			}
		})
	})
	return []harness.Workload{
		f.workload("page", 4, PageQuery, pageAnswer, mainstay("blog.graphqls")),
		signedIn("page-jwt", "jwt.yaml"),
		signedIn("page-jwt-traced", "traced.yaml"),
		lookedUp,
		f.workload("page-logged", 4, PageQuery, pageAnswer, harness.Mainstay("bench/speed/mainstay/logged.yaml")),
		f.workload("page-oauth2", 4, PageQuery, pageAnswer, harness.Mainstay("bench/speed/mainstay/oauth2.yaml")),
	}, err
}
