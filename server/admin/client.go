package admin

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mainstay/mainstay/guard/cache"
)

// clientTimeout bounds one request of a [Client].
const clientTimeout = 15 * time.Second

// Client changes a running gateway's switches, and purges its cache. Each method for switches returns what is off afterwards.
type Client struct {
	// URL is that of the admin port, as in http://127.0.0.1:9090.
	URL   string
	Token string
}

// Switches lists what is off.
func (c Client) Switches(ctx context.Context) ([]Switch, error) {
	return ask[[]Switch](ctx, c, http.MethodGet, "switches")
}

// Off turns a target's non-core data off for a while, or for good when length is 0.
func (c Client) Off(ctx context.Context, target string, length time.Duration) ([]Switch, error) {
	path := "switches/" + url.PathEscape(target)
	if length != 0 {
		path += "?for=" + url.QueryEscape(length.String())
	}
	return ask[[]Switch](ctx, c, http.MethodPut, path)
}

// On turns a target's data back on.
func (c Client) On(ctx context.Context, target string) ([]Switch, error) {
	return ask[[]Switch](ctx, c, http.MethodDelete, "switches/"+url.PathEscape(target))
}

// Purge removes cached answers.
func (c Client) Purge(ctx context.Context, what cache.Purge) (Purged, error) {
	query := url.Values{"tag": what.Tags, "field": what.Fields, "service": what.Services}
	if what.All {
		query.Set("all", "true")
	}
	return ask[Purged](ctx, c, http.MethodPost, "cache/purge?"+query.Encode())
}

func ask[Answer any](ctx context.Context, c Client, method, path string) (answer Answer, _ error) {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(c.URL, "/")+"/api/"+path, nil)
	if err != nil {
		return answer, err
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	// A redirect would turn a change into a GET, which succeeds and changes nothing.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := (&http.Client{Timeout: clientTimeout, CheckRedirect: stay}).Do(request)
	if err != nil {
		return answer, fmt.Errorf("cannot reach the admin port; is the gateway running? %w", err)
	}
	defer response.Body.Close()

	var failure Failure
	switch body := json.NewDecoder(response.Body); {
	case response.StatusCode == http.StatusOK && body.Decode(&answer) == nil:
		return answer, nil
	case body.Decode(&failure) == nil && failure.Message != "":
		return answer, &failure
	}
	return answer, fmt.Errorf("%s answered %s, and not as an admin port would", request.URL.Host, response.Status)
}
