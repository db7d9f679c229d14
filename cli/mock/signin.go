package mock

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// signInService is added to a project whose services are all mocked.
const signInService = "mock-sign-in"

// replaceAuth has every credential that the project reads looked up at [signInService], and no token verified.
func replaceAuth(cfg *config.Config) {
	auth, service := cfg.Auth, config.DefaultService(signInService)
	service.Forward = []string{"Authorization"}
	if auth.Cookie != "" {
		service.ForwardCookies = []string{auth.Cookie}
	}
	if auth.Lookup != nil {
		asked := cfg.Services[auth.Lookup.Service]
		service.ForwardCookies = append(service.ForwardCookies, asked.ForwardCookies...)
		service.Forward, service.Credentials = append(service.Forward, asked.Forward...), asked.Credentials
	}
	if cfg.Services == nil {
		cfg.Services = map[string]*config.Service{}
	}
	cfg.Services[signInService] = service
	cfg.Auth = &config.Auth{Lookup: &config.AuthLookup{Service: signInService, Get: "/", TTL: time.Minute, MaxMisses: 1000}}
	if auth.Scopes != "" {
		cfg.Auth.Scopes = ".scope // (" + auth.Scopes + "\n)"
	}
}

// signIn is the resolver of that lookup. It believes a JWT's claims, and takes any other credential for a user with every scope.
type signIn struct {
	headers, cookies []string
	scopes           string
}

func newSignIn(cfg *config.Config, s *schema.Schema) *signIn {
	scopes := map[string]bool{}
	add := func(auth *schema.Auth) {
		if auth != nil {
			for _, scope := range append(slices.Concat(slices.Concat(auth.AnyOf...)...), auth.Scopes...) {
				scopes[scope] = true
			}
		}
	}
	for _, object := range s.Objects {
		add(object.Auth)
		for _, field := range object.Fields {
			add(field.Auth)
		}
	}
	return &signIn{
		headers: s.AuthLookup.Headers, cookies: cfg.Services[signInService].ForwardCookies,
		scopes: strings.Join(slices.Sorted(maps.Keys(scopes)), " "),
	}
}

func (*signIn) Traits() resolvers.Traits { return resolvers.Traits{} }

func (r *signIn) Prepare(in resolvers.Input) (resolvers.Request, error) {
	var credential string
	for _, name := range r.headers {
		credential = cmp.Or(credential, in.Caller.Header.Get(name))
	}
	for _, name := range r.cookies {
		if cookie, err := (&http.Request{Header: in.Caller.Header}).Cookie(name); err == nil {
			credential = cmp.Or(credential, cookie.Value)
		}
	}
	return &signInRequest{credential: strings.Clone(credential[strings.LastIndexByte(credential, ' ')+1:]), scopes: r.scopes}, nil
}

type signInRequest struct{ credential, scopes string }

func (q *signInRequest) Key() string                           { return signInService }
func (q *signInRequest) Credentials() string                   { return q.credential }
func (*signInRequest) Read(reply *resolvers.Reply) value.Value { return reply.Body }

func (q *signInRequest) Send(context.Context) (*resolvers.Reply, error) {
	claims := jwt.MapClaims{}
	if _, _, err := jwt.NewParser(jwt.WithJSONNumber()).ParseUnverified(q.credential, claims); err != nil {
		claims = jwt.MapClaims{"sub": idAt(place{seed: seed(0).with(q.credential)}), "scope": q.scopes}
	}
	return &resolvers.Reply{Body: value.Marshal(claims)}, nil
}
