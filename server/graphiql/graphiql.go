// Package graphiql serves GraphiQL, the in-browser editor for operations.
package graphiql

import (
	"net/http"

	"github.com/99designs/gqlgen/graphql/playground"
)

// FilesPath is where the page's scripts and styles are served.
const FilesPath = "/graphiql/"

// Handler serves the page at / and its files under [FilesPath].
func Handler(endpoint, _ string) http.Handler { return playground.Handler("Mainstay", endpoint) }
