package admin

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// clientTimeout bounds one request of a [Client].
const clientTimeout = 15 * time.Second

// Client changes a running gateway's switches. Each method returns what is off afterwards.
type Client struct {
	// URL is that of the admin port, as in http://127.0.0.1:9090.
	URL   string
	Token string
}

// Switches lists what is off.
func (c Client) Switches(ctx context.Context) ([]Switch, error) { return c.do(ctx, http.MethodGet, "") }

// Off turns a target's non-core data off for a while, or for good when length is 0.
func (c Client) Off(ctx context.Context, target string, length time.Duration) ([]Switch, error) {
	path := "/" + url.PathEscape(target)
	if length != 0 {
		path += "?for=" + url.QueryEscape(length.String())
	}
	return c.do(ctx, http.MethodPut, path)
}

// On turns a target's data back on.
func (c Client) On(ctx context.Context, target string) ([]Switch, error) {
	return c.do(ctx, http.MethodDelete, "/"+url.PathEscape(target))
}

func (c Client) do(ctx context.Context, method, path string) ([]Switch, error) {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(c.URL, "/")+"/api/switches"+path, nil)
	if err != nil {
		return nil, err
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	// A redirect would turn a change into a GET, which succeeds and changes nothing.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := (&http.Client{Timeout: clientTimeout, CheckRedirect: stay}).Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the admin port; is the gateway running? %w", err)
	}
	defer response.Body.Close()

	var switches []Switch
	var failure Failure
	switch body := json.NewDecoder(response.Body); {
	case response.StatusCode == http.StatusOK && body.Decode(&switches) == nil:
		return switches, nil
	case body.Decode(&failure) == nil && failure.Message != "":
		return nil, &failure
	}
	return nil, fmt.Errorf("%s answered %s, and not as an admin port would", request.URL.Host, response.Status)
}
