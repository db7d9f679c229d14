// Command generate runs stock gqlgen on the library's settings, less the gateway's part of the schema.
package main

import (
	"log"

	"github.com/99designs/gqlgen/api"
	"github.com/99designs/gqlgen/codegen/config"
)

func main() {
	cfg, err := config.LoadConfig("gqlgen.yml")
	if err != nil {
		log.Fatal(err)
	}
	cfg.Sources, cfg.OmitComplexity = cfg.Sources[:1], true
	cfg.Exec = config.ExecConfig{Filename: "stock/generated.go", Package: "stock"}
	cfg.Model = config.PackageConfig{}
	cfg.Models.Add("Opaque", "github.com/99designs/gqlgen/graphql.String") // as modelgen would, which is not run again
	if err := api.Generate(cfg); err != nil {
		log.Fatal(err)
	}
}
