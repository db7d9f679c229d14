// Package gitea tests the way from a real service's own description to a paged list: import, overlay, serve.
package gitea
