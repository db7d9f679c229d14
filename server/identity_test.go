package server_test

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const (
	mainAuth    = "auth: {secret: " + secret + ", issuer: issuer, audience: shop"
	otherSecret = "fedcba9876543210fedcba9876543210"
	otherIssuer = "otherIssuers: [{secret: " + otherSecret + ", issuer: other, audience: [app, shop]}]"
)

// reloadAuth adds to the shop's `auth`, and to its other settings.
func (s *shop) reloadAuth(auth, settings string) {
	s.t.Helper()
	defer func(base string) { s.base = base }(s.base)
	s.base = strings.Replace(s.base, mainAuth, mainAuth+", "+auth, 1)
	s.reload(settings)
}

// sign returns a good token of the main issuer for u1, but for the changes.
func sign(t *testing.T, key string, changes jwt.MapClaims) string {
	t.Helper()
	claims := jwt.MapClaims{"iss": "issuer", "aud": "shop", "sub": "u1", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	signed, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(key))
	if err != nil {
		t.Fatal(err)
	}
	return signed
}

func TestATokenInACookie(t *testing.T) {
	s := startShop(t, "")
	s.reloadAuth("cookie: id_token", "")
	good, me := "theme=dark; id_token="+sign(t, secret, nil), params("{ me }")
	s.post(me, "Cookie", good).expect(200, `"me":"u1"`)
	s.post(me, "Cookie", good, "Authorization", token(t, "u2", time.Hour)).expect(200, `"me":"u2"`)
	s.post(me, "Cookie", good, "Authorization", "Bearer bad").expect(401)
	s.post(me, "Cookie", "x"+strings.TrimPrefix(good, "theme=dark; ")).expect(200, "UNAUTHENTICATED")

	for _, bad := range []string{"junk", sign(t, otherSecret, nil), sign(t, secret, jwt.MapClaims{"exp": 1})} {
		s.post(me, "Cookie", "id_token="+bad).expect(200, "UNAUTHENTICATED", `"path":["me"]`)
		s.post(params("mutation { count }"), "Cookie", "id_token="+bad).expect(200, `"count":`)
	}
}

func TestOtherSitesCannotUseATokenInACookie(t *testing.T) {
	s := startShop(t, "")
	s.reloadAuth("cookie: id_token", `origins: ["https://listed.example", "*"]`)
	cookie := "id_token=" + sign(t, secret, nil)
	for origin, want := range map[string]string{"https://listed.example": `"me":"u1"`, "https://foreign.example": "UNAUTHENTICATED"} {
		for _, accept := range []string{"application/json", "text/event-stream"} {
			s.send(http.MethodGet, "/graphql?query={me}", "", "Cookie", cookie, "Origin", origin, "Sec-Fetch-Site", "cross-site", "Accept", accept).expect(200, want)
		}
		s.connect("{}", http.Header{"Cookie": {cookie}, "Origin": {origin}}).ask(params("{ me }"), want)
	}

	s, _ = startUnderGqlgen(t)
	s.reloadAuth("cookie: id_token", "")
	s.post(params("{ me }"), "Cookie", cookie, "Sec-Fetch-Site", "same-origin").expect(200, `"me":"u1"`)
	s.post(params("{ me }"), "Cookie", cookie, "Sec-Fetch-Site", "cross-site").expect(200, "UNAUTHENTICATED")
}

func TestASocketWhoseCookieHasExpiredIsClosed(t *testing.T) {
	t.Parallel()
	s := startShop(t, "")
	s.reloadAuth("cookie: id_token", "")
	brief := http.Header{"Cookie": {"id_token=" + sign(t, secret, jwt.MapClaims{"exp": time.Now().Unix() + 3})}}
	busy, idle := s.connect("{}", brief), s.connect("{}", brief)
	busy.subscribe("1", params("subscription { ticks { n } }"))
	busy.expect(`"n":1`)
	busy.expect("closed 4403", "expired")
	idle.subscribe("1", params("mutation { count }"))
	idle.expect("closed 4403")
	equal(t, "writes", s.count.Load(), 0)
}

func TestScopesFromOtherClaims(t *testing.T) {
	s := startShop(t, "")
	ask := func(key string, claims jwt.MapClaims, want string) {
		t.Helper()
		s.post(params("{ secret }"), "Authorization", "Bearer "+sign(t, key, claims)).expect(200, want)
	}
	admin := []string{"user", "admin"}
	s.reloadAuth("scopes: .realm_access.roles, "+otherIssuer, "")
	ask(secret, jwt.MapClaims{"realm_access": jwt.MapClaims{"roles": admin}}, `"secret":"1"`)
	ask(otherSecret, jwt.MapClaims{"iss": "other", "realm_access": jwt.MapClaims{"roles": "user admin"}}, `"secret":"2"`)
	ask(secret, jwt.MapClaims{"scope": "admin"}, "FORBIDDEN")
	ask(secret, jwt.MapClaims{"realm_access": 7}, "FORBIDDEN")
	contains(t, s.Log(), "auth.scopes failed")

	s.reloadAuth("scopes: .permissions, "+strings.Replace(otherIssuer, "{", "{scopes: .roles, ", 1), "")
	ask(otherSecret, jwt.MapClaims{"iss": "other", "roles": admin}, `"secret":"3"`)
	ask(otherSecret, jwt.MapClaims{"iss": "other", "permissions": admin}, "FORBIDDEN")
}

func TestIssuersAreKeptApart(t *testing.T) {
	s := startShop(t, "")
	first, second := "Bearer "+sign(t, secret, nil), "Bearer "+sign(t, otherSecret, jwt.MapClaims{"iss": "other", "aud": "app"})
	write := func(token string, want int) {
		t.Helper()
		s.post(params("mutation { count }"), "Authorization", token, "Idempotency-Key", "k").expect(200, fmt.Sprintf(`{"count":%d}`, want))
	}
	write(first, 1)

	s.reloadAuth(otherIssuer, "")
	write(first, 1) // stored before there was a second issuer
	write(second, 2)
	write(second, 2)
	write("Bearer "+sign(t, secret, jwt.MapClaims{"sub": "other\x00u1"}), 3)
	s.post(params("{ me }"), "Authorization", "Bearer "+sign(t, otherSecret, nil)).expect(401, "signature")
	s.post(params("{ me }"), "Authorization", "Bearer "+sign(t, secret, jwt.MapClaims{"iss": "other"})).expect(401, "signature")
	s.post(params("{ me }"), "Authorization", "Bearer "+sign(t, secret, jwt.MapClaims{"aud": "app"})).expect(401, "audience")

	for _, key := range []string{"", ", key: $claims.sub"} {
		s.reloadAuth(otherIssuer, "rateLimit: {requests: 1, per: 1h"+key+"}")
		s.post(params("{ me }"), "Authorization", first).expect(200)
		s.post(params("{ me }"), "Authorization", second).expect(200)
		s.post(params("{ me }"), "Authorization", second).expect(429)
	}

	s.Write("schema.graphqls", `type Query { mine: Int! @http(service: "shop", get: "/count?user={$claims.sub}") @cache(ttl: "1h") }`)
	s.base = strings.Replace(s.base, "authorization, ", "", 1)
	s.reloadAuth(otherIssuer, "")
	for range 2 {
		s.post(params("{ mine }"), "Authorization", first).expect(200, `"mine":4`)
		s.post(params("{ mine }"), "Authorization", second).expect(200, `"mine":5`)
	}

	s.base = strings.Replace(s.base, mainAuth, "auth: {"+otherIssuer, 1) // the main issuer is retired
	s.Write("schema.graphqls", shopSchema)
	s.reload("")
	write(second, 2)
	s.post(params("{ me }"), "Authorization", first).expect(401, "another issuer")
}

func TestRateLimitKey(t *testing.T) {
	s := startShop(t, `rateLimit: {requests: 2, per: 1h, key: '"org " + $claims.org'}`)
	ask := func(claims jwt.MapClaims, status int) {
		t.Helper()
		s.post(params("{ echo }"), "Authorization", "Bearer "+sign(t, secret, claims)).expect(status)
	}
	ask(jwt.MapClaims{"sub": "u1", "org": "a"}, 200)
	ask(jwt.MapClaims{"sub": "u2", "org": "a"}, 200)
	ask(jwt.MapClaims{"sub": "u3", "org": "a"}, 429)
	ask(jwt.MapClaims{"sub": "u1", "org": "b"}, 200)
	for _, subject := range []string{"u4", "u5", "u6"} { // with no org, each has its own allowance
		ask(jwt.MapClaims{"sub": subject}, 200)
	}
	s.post(params("{ echo }")).expect(200)

	s.reload(`rateLimit: {requests: 1, per: 1h, key: .org}`) // as auth.scopes is written
	s.post(params("{ echo }"), "Authorization", "Bearer "+sign(t, secret, jwt.MapClaims{"sub": "a", "org": "x"})).expect(200)
	s.post(params("{ echo }"), "Authorization", "Bearer "+sign(t, secret, jwt.MapClaims{"sub": "b", "org": "x"})).expect(429)

	s.reload(`rateLimit: {requests: 1, per: 1h, key: '$headers["x-tenant"]'}`)
	s.post(params("{ echo }"), "X-Tenant", "a", "Authorization", "Bearer bad").expect(401)
	s.post(params("{ echo }"), "X-Tenant", "a").expect(200)
	s.post(params("{ echo }"), "X-Tenant", "a").expect(429)
}
