package cases

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/golang-jwt/jwt/v5"

	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers/grpc"
)

const (
	// signingKey replaces the keys of the project's issuers.
	signingKey = "a-key-that-signs-only-the-cases-tokens"
	// tokenExpiry is fixed, in the year 2100, so that the same claims always make the same token.
	tokenExpiry = 4_102_444_800
)

// project is the [gateway.Loader] of one case.
type project struct {
	gateway.Loaded
	script   *script
	services *services
	// dir holds the store, and the files that are made for the case.
	dir string
}

// Load reads no environment, so that a case does the same on every machine and no secret gets into a report.
func (p *project) Load(file string, _ config.Option, goFields map[string]bool) (_ gateway.Loaded, problems problem.List) {
	opts := []config.Option{config.WithoutSecrets()}
	if s := p.script.settings; s != nil {
		opts = append(opts, config.WithChanges(p.script.file.path, s.inPlace()))
	}
	if p.Config, problems = config.Load(file, opts...); p.Config == nil {
		return p.Loaded, problems
	}
	var err error
	if p.dir, err = os.MkdirTemp("", "mainstay-test-"); err == nil {
		problems = append(problems, p.loadSchema(goFields)...)
		if problems.Err() == nil {
			err = p.isolate()
		}
	}
	if err != nil {
		problems = append(problems, problem.Problem{Message: err.Error()})
	}
	return p.Loaded, problems
}

func (p *project) Close() error { return os.RemoveAll(p.dir) }

// loadSchema adds the case's schema section to the project's files.
func (p *project) loadSchema(goFields map[string]bool) (problems problem.List) {
	overlay := filepath.Join(p.dir, "case.graphqls")
	if s := p.script.schema; s != nil {
		if err := os.WriteFile(overlay, []byte(s.inPlace()), 0o600); err != nil {
			return problem.List{{Message: err.Error()}}
		}
		p.Config.Schema = append(p.Config.Schema, overlay)
	}
	p.Schema, problems = schema.Load(p.Config, goFields)
	for i := range problems {
		if problems[i].File == overlay {
			problems[i].File = p.script.file.path
		}
	}
	return problems
}

// isolate replaces all that the project would reach outside this process.
func (p *project) isolate() (err error) {
	cfg := p.Config
	cfg.Isolate(p.dir)
	cfg.TLS, cfg.Documents.Only = nil, false
	if cfg.Auth != nil {
		cfg.Auth.TrustOnly(signingKey)
	}
	calls := map[string][]*schema.Field{}
	for field := range p.Schema.Calls() {
		calls[field.Service] = append(calls[field.Service], field)
	}
	for name, service := range cfg.Services {
		if len(service.Proto) == 0 {
			if service.Proto, err = writeUntypedProtos(p.dir, calls[name]); err != nil {
				return err
			}
		}
	}
	protos, _ := grpc.Load(cfg, p.Schema) // the gateway reports any mistake
	for name, service := range cfg.Services {
		s := &standIn{services: p.services, name: name, health: service.Health, methods: protos.Signatures(name)}
		if slices.ContainsFunc(calls[name], func(f *schema.Field) bool { return f.Capabilities().SendsSelection }) {
			s.graphQL = p.Schema.Full
		}
		service.Replace(func(ctx context.Context) (net.Conn, error) { return p.services.dial(ctx, s) })
	}
	return nil
}

// token signs claims as the issuer that they name, or else as the project's first.
func (p *project) token(claims value.Value) string {
	issuers := p.Config.Auth.Issuers()
	from := issuers[0]
	for _, issuer := range issuers {
		if issuer.Issuer == claims.Get("iss").Text() {
			from = issuer
		}
	}
	all := jwt.MapClaims{"iss": from.Issuer, "aud": from.Audience[0], "exp": tokenExpiry}
	for name, claim := range claims.Members() {
		all[name] = claim
	}
	token, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, all).SignedString([]byte(signingKey)) // the claims are valid JSON
	return token
}
