// Command mainstay is a GraphQL gateway that keeps the page rendering.
package main

import (
	"context"
	"embed"
	"os"

	"github.com/mainstay/mainstay/cli"
)

// storefront is the project that `mainstay demo` runs, from whatever folder.
//
//go:embed mainstay.yaml schema.graphqls
var storefront embed.FS

func main() {
	root := cli.New()
	root.AddCommand(cli.NewDemo(storefront))
	os.Exit(cli.Run(context.Background(), root, os.Args[1:]))
}
