// Command mainstay is a GraphQL gateway that keeps the page rendering.
package main

import (
	"context"
	"os"

	"github.com/mainstay/mainstay/internal/cli"
)

func main() {
	os.Exit(cli.Run(context.Background(), cli.New(), os.Args[1:]))
}
