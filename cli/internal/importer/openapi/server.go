package openapi

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/cli/internal/importer/openapi/internal/spec"
)

// chooseServer takes the description's first server for the service, unless none of the operations is on it.
func (b *builder) chooseServer(doc *spec.Document, operations []*operation) {
	b.server = preferred(doc.Servers)
	if !slices.ContainsFunc(operations, func(op *operation) bool { _, err := b.pathFromServer(op); return err == nil }) {
		b.server = preferred(operations[0].servers)
	}
	if !b.Service.SetURL(strings.TrimSuffix(b.server, "/")) {
		b.Schema.Note("servers", "no host is given, so set %s, as in %s", b.Service.Variable("url"), b.Service.URL())
	}
}

// preferred returns the first URL, or the same over HTTPS if that is listed too.
func preferred(urls []string) string {
	if len(urls) == 0 {
		return ""
	} else if secure := "https:" + strings.TrimPrefix(urls[0], "http:"); slices.Contains(urls, secure) {
		return secure
	}
	return urls[0]
}

// pathFromServer returns the path that leads from the service's URL to one of the operation's servers. It is usually "".
func (b *builder) pathFromServer(op *operation) (string, error) {
	if op.servers == nil && b.server == "" {
		return "", nil
	}
	origin, base := splitServer(b.server)
	for _, server := range op.servers {
		ownOrigin, path := splitServer(server)
		if rest, beneath := strings.CutPrefix(path+"/", base+"/"); beneath && (ownOrigin == origin || ownOrigin == "") {
			return strings.TrimSuffix("/"+rest, "/"), nil
		}
	}
	ownOrigin, path := splitServer(preferred(op.servers))
	return "", fmt.Errorf("it is on a server of its own, %s; import it alone as another service", cmp.Or(ownOrigin+path, "/"))
}

// splitServer returns a URL's origin and its path, in one spelling for all that mean the same.
// HTTP and HTTPS on their usual ports count as one server.
func splitServer(server string) (origin, base string) {
	parsed, err := url.Parse(server)
	if err != nil {
		return server, ""
	}
	usualPort := map[string]string{"http": ":80", "https": ":443"}[parsed.Scheme]
	return strings.TrimSuffix(strings.ToLower(parsed.Host), usualPort), strings.TrimSuffix(path.Clean("/"+parsed.EscapedPath()), "/")
}
