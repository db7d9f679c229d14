// Package plugin is Mainstay's gqlgen plugin. gqlgen writes the models and the
// resolver stubs as it always does, and the plugin writes bindings for Mainstay's
// executor in place of gqlgen's own.
package plugin

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/99designs/gqlgen/api"
	"github.com/99designs/gqlgen/codegen/config"
	gqlgen "github.com/99designs/gqlgen/plugin"
	"github.com/99designs/gqlgen/plugin/federation"
	"github.com/99designs/gqlgen/plugin/modelgen"
)

// errGenerated stops api.Generate before it writes its executor, which no setting skips.
var errGenerated = errors.New("generated")

// Generate is gqlgen's api.Generate for a Mainstay project, and takes the same options.
// When the schema cannot be generated from, the code that was there stays.
func Generate(cfg *config.Config, options ...api.Option) error {
	spec, err := prepare(cfg)
	if err != nil {
		return err
	}
	previous, err := removeGenerated(cfg)
	if err != nil {
		return err
	}
	fields := &supplied{cfg: cfg, entities: &entities{spec: spec}}
	err = api.Generate(cfg, append(options, func(_ *config.Config, plugins *[]gqlgen.Plugin) {
		all := []gqlgen.Plugin{fields.entities, fields}
		for _, p := range *plugins {
			switch p := p.(type) {
			case *federation.Federation:
				fields.entities.gqlgen = p
				continue
			case *modelgen.Plugin:
				p.FieldHook = fields.omitFromModels(p.FieldHook)
			}
			all = append(all, p)
		}
		all = append(all, &bindings{supplied: fields})
		*plugins = all
	})...)
	if !errors.Is(err, errGenerated) {
		return errors.Join(err, previous.restore())
	}
	if !cfg.SkipModTidy {
		if err := cfg.Packages.ModTidy(); err != nil {
			return err
		}
	}
	if cfg.SkipValidation {
		return nil
	}
	return build(cfg)
}

// build compiles what was written, with the resolvers that must fit it.
func build(cfg *config.Config) error {
	args := []string{"build", "-tags=" + strings.Join(cfg.GoBuildTags, ","), "-o", os.DevNull, cfg.Exec.Dir()}
	if cfg.Resolver.IsDefined() {
		args = append(args, cfg.Resolver.Dir())
	}
	if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("the code was generated, but the package does not compile: %w\n%s", err, out)
	}
	return nil
}
