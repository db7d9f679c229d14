package importer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/naming"
	"github.com/mainstay/mainstay/cli/internal/live"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

// Remote is a running service that is asked to describe itself.
type Remote struct {
	url     *url.URL
	headers map[string]config.Secret
}

// ParseRemote returns the service that the arguments name, or nil if they name files. Each header is "Name: value".
func ParseRemote(sources, headers []string) (*Remote, error) {
	if !slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(source, "://") }) {
		if len(headers) > 0 {
			return nil, errors.New("--header goes with a URL, and not with a file")
		}
		return nil, nil
	}
	address, err := url.Parse(sources[0])
	if err != nil || len(sources) > 1 || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("give files, or one URL that starts with http:// or https://")
	}
	r := &Remote{url: address, headers: map[string]config.Secret{}}
	for _, header := range headers {
		name, text, found := strings.Cut(header, ":")
		if text = strings.TrimSpace(text); !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(text) {
			return nil, errors.New(`write each --header as "Name: value"`)
		}
		r.headers[name] = config.NewSecret(text)
	}
	return r, nil
}

// String returns the URL without its user and query, which could hold secrets.
func (r *Remote) String() string { return r.url.Scheme + "://" + r.url.Host + r.url.EscapedPath() }

// Ask calls describe with a client for the service.
func (r *Remote) Ask(ctx context.Context, describe func(context.Context, *upstream.Service) error) error {
	ctx, cancel := context.WithTimeout(ctx, live.Timeout)
	defer cancel()
	settings := config.DefaultService("imported")
	settings.URL, settings.Headers = []string{r.url.String()}, r.headers
	service, done, err := live.Connect(config.Config{}, settings)
	if err == nil {
		defer done()
		err = describe(ctx, service)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", r, err)
	}
	return nil
}

// Locate says where the service is and which credentials it takes: as r was asked, or if r is nil, at path on an unknown host.
func (p *Project) Locate(r *Remote, path string) {
	if r == nil || len(r.headers) == 0 {
		p.Service.AddHeader("authorization", "")
	}
	if r == nil {
		p.Service.SetURL(path)
		return
	}
	p.Service.SetURL(r.String())
	for _, name := range slices.Sorted(maps.Keys(r.headers)) {
		p.Service.AddHeader(name, "")
	}
	for _, name := range slices.Sorted(maps.Keys(r.url.Query())) {
		p.Service.AddQuery(name)
	}
}

// FileSource returns the source for a description in files. title, if any, is the first choice for the service's name.
func FileSource(kind, title string, files ...string) Source {
	var names []string
	for _, file := range files {
		names = append(names, filepath.Base(file))
	}
	return Source{Kind: kind, Name: strings.Join(names, " "), Service: naming.Service(title, strings.TrimSuffix(names[0], filepath.Ext(names[0])))}
}

// Source returns the source for a description that the service gave. title is as for [FileSource].
func (r *Remote) Source(kind, title string) Source {
	labels := slices.DeleteFunc(strings.Split(r.url.Hostname(), "."), func(label string) bool { return label == "localhost" || label == "www" })
	return Source{Kind: kind, Name: r.String(), Service: naming.Service(slices.Insert(labels, 0, title)...)}
}
