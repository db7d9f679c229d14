package cases

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/vektah/gqlparser/v2/ast"
	gqlparser "github.com/vektah/gqlparser/v2/parser"

	"github.com/mainstay/mainstay/internal/value"
)

// queryTimeout ends a query that the gateway's own deadlines do not, such as a subscription to a stream that hangs.
const queryTimeout = time.Minute

// client posts operations to a case's gateway.
type client struct {
	gateway   *listener
	transport *http.Transport
}

// response is the gateway's answer to one operation.
type response struct {
	header http.Header
	body   string
	// payloads holds the body, or else each event of a subscription.
	payloads []value.Value
}

func serve(gateway http.Handler) (*client, error) {
	l, err := listen(gateway)
	return &client{gateway: l, transport: &http.Transport{}}, err
}

func (c *client) close() {
	c.transport.CloseIdleConnections()
	_ = c.gateway.server.Close()
}

// ask sends a step's query, and judges the last response.
func (p *play) ask(ctx context.Context, s *step) {
	header := http.Header{"Content-Type": {"application/json"}}
	if doc, err := gqlparser.ParseQuery(&ast.Source{Input: s.query.text}); err == nil && len(doc.Operations) > 0 && doc.Operations[0].Operation == ast.Subscription {
		header.Set("Accept", "text/event-stream")
	}
	maps.Copy(header, s.header)
	if s.claims.Exists() {
		header.Set("Authorization", "Bearer "+p.project.token(s.claims))
	}
	body := value.NewObject(value.Pair{Name: "query", Value: value.NewString(s.query.text)}, value.Pair{Name: "variables", Value: orNull(s.variables)}).String()
	var last response
	for range s.times {
		var err error
		if last, err = p.client.post(ctx, header, body); errors.Is(err, context.DeadlineExceeded) {
			p.fail(s.query.line, "A subscription's stream must end.", "the response did not end within %v", queryTimeout)
			return
		} else if err != nil {
			p.fail(s.query.line, "", "%v", err)
			return
		}
	}
	p.compare(s, last)
}

func (c *client) post(ctx context.Context, header http.Header, body string) (response, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+c.gateway.address+"/graphql", strings.NewReader(body))
	if err != nil {
		return response{}, err
	}
	post.Header, post.GetBody = header, nil // without GetBody, net/http never resends it
	answer, err := c.transport.RoundTrip(post)
	if err != nil {
		return response{}, err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	if err != nil {
		return response{}, err
	}
	r := response{header: answer.Header, body: string(text)}
	if !strings.HasPrefix(answer.Header.Get("Content-Type"), "text/event-stream") {
		if r.payloads = []value.Value{value.FromJSON(text)}; r.payloads[0].Kind() != value.Object {
			return r, fmt.Errorf("the response is not JSON, but %s with status %d", answer.Header.Get("Content-Type"), answer.StatusCode)
		}
		return r, nil
	}
	for line := range strings.Lines(r.body) {
		if data, ok := strings.CutPrefix(line, "data: "); ok { // the gateway writes each event on one line
			r.payloads = append(r.payloads, value.FromJSON([]byte(data)))
		}
	}
	return r, nil
}
