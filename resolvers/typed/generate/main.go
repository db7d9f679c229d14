// Command generate writes a project's models, resolver stubs and bindings, as its
// gqlgen.yml says. `mainstay generate` runs it inside the project's module, so
// the code always fits the version of Mainstay that the project builds with.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/resolvers/typed/plugin"
)

func main() {
	log.SetFlags(0) // gqlgen tells through the standard logger why a field got a stub
	cfg, err := plugin.LoadConfig()
	if err == nil {
		err = plugin.Generate(cfg)
	}
	if problems, ok := errors.AsType[problem.List](err); ok {
		err = problems
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
