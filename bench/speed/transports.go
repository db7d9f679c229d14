package speed

import (
	"context"

	"github.com/mainstay/mainstay/bench/harness"
)

// transports changes how the bytes travel: over TLS or HTTP/2 from the service, or compressed to the client.
func transports(_ context.Context, f *fixture) ([]harness.Workload, error) {
	secure := func(name, url, http2 string) harness.Workload {
		return f.workload(name, 4, PageQuery, pageAnswer,
			harness.Mainstay("bench/speed/mainstay/tls.yaml", "BLOG_URL="+url, "BLOG_CA="+f.service.Certificate, "HTTP2="+http2),
			mercurius("BLOG_URL="+url, "NODE_EXTRA_CA_CERTS="+f.service.Certificate))
	}
	compressed := func(name string, calls int64, query, want string) harness.Workload {
		w := f.workload(name, calls, query, want, mainstay("blog.graphqls"), mercurius("COMPRESS=1"))
		w.Gzip = true
		return w
	}
	return []harness.Workload{
		secure("page-tls", "https://127.0.0.1:4443", "false"),
		secure("page-http2", "https://127.0.0.1:4444", "true"),
		compressed("page-gzip", 4, PageQuery, pageAnswer),
		compressed("large-gzip", 1, largeQuery, largeAnswer),
	}, nil
}
