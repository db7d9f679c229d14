package openapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"go.yaml.in/yaml/v4"

	"github.com/mainstay/mainstay/internal/textfile"
)

// maxFile bounds each file of a description. The largest public ones are a few tens of megabytes.
const maxFile = 128 << 20

// description is a loaded description, in OpenAPI 3 whatever it was written in.
type description struct {
	*openapi3.T
	order keyOrder
}

func (d *description) title() string {
	if d.Info == nil {
		return ""
	}
	return d.Info.Title
}

func load(ctx context.Context, file string, remoteRefs bool) (*description, error) {
	if strings.Contains(file, "://") {
		return nil, errors.New("this is a URL; save the description to a file, and import that")
	}
	path, err := filepath.Abs(file)
	if err != nil {
		return nil, err
	}
	location := &url.URL{Path: filepath.ToSlash(path)}
	r := &reader{remote: remoteRefs, order: keyOrder{}, files: map[string]*source{}}
	root, err := r.read(ctx, location)
	if err != nil {
		return nil, err
	}

	loader := openapi3.NewLoader()
	loader.Context = ctx
	loader.ReadFromURIFunc = func(_ *openapi3.Loader, location *url.URL) ([]byte, error) {
		referred, err := r.read(ctx, location)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", location.Redacted(), err)
		}
		return referred.text, nil
	}
	doc, err := root.parse(loader, location)
	if err != nil {
		return nil, err
	}
	if doc.Components == nil {
		doc.Components = &openapi3.Components{}
	}
	return &description{doc, r.order}, nil
}

// reader reads the files of one description, each once.
type reader struct {
	remote bool
	order  keyOrder
	files  map[string]*source
}

// source is one file. Its tree is empty for the rare JSON that YAML parsers refuse.
type source struct {
	text []byte
	tree yaml.Node
}

func (r *reader) read(ctx context.Context, location *url.URL) (*source, error) {
	if known := r.files[location.String()]; known != nil {
		return known, nil
	}
	file, err := r.open(ctx, location)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, failed.Err
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	if err != nil {
		return nil, err
	} else if len(raw) > maxFile {
		return nil, fmt.Errorf("it is larger than %d MiB", maxFile>>20)
	}
	text, err := textfile.Decode(raw)
	if err != nil {
		return nil, err
	}
	s := &source{text: []byte(text)}
	if err := yaml.Unmarshal(asYAML(s.text), &s.tree); err != nil && !json.Valid(s.text) {
		return nil, fmt.Errorf("it is neither YAML nor JSON: %w", err)
	}
	r.order.record(&s.tree)
	r.files[location.String()] = s
	return s, nil
}

// jsonOnlyEscape matches the escapes that JSON has and YAML parsers refuse, and an escaped backslash so as to pass over it.
var jsonOnlyEscape = regexp.MustCompile(`(?i)\\(\\|/|ud[89a-f]..)`)

// asYAML returns text that a YAML parser can read the keys from.
func asYAML(text []byte) []byte {
	if !json.Valid(text) {
		return text
	}
	return jsonOnlyEscape.ReplaceAllFunc(text, func(escape []byte) []byte {
		if escape[1] == '\\' {
			return escape
		}
		return escape[1:]
	})
}

func (r *reader) open(ctx context.Context, location *url.URL) (io.ReadCloser, error) {
	if location.Host == "" && (location.Scheme == "" || location.Scheme == "file") {
		return os.Open(filepath.FromSlash(location.Path)) //nolint:gosec // a description may refer to the files beside it
	}
	if !r.remote {
		return nil, errors.New("a remote reference is fetched only with --remote-refs")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.Join(errors.New(response.Status), response.Body.Close())
	}
	return response.Body, nil
}

// parse reads the file as the root of a description.
func (s *source) parse(loader *openapi3.Loader, location *url.URL) (*openapi3.T, error) {
	asJSON, err := s.json()
	if err != nil {
		return nil, err
	}
	var version struct{ Swagger, OpenAPI json.RawMessage }
	_ = json.Unmarshal(asJSON, &version) // what is no object has no version
	switch major := strings.Trim(string(version.OpenAPI)+string(version.Swagger), `"`); {
	case strings.HasPrefix(major, "2"):
		return fromSwagger(asJSON, loader, location)
	case strings.HasPrefix(major, "3"):
		return loader.LoadFromDataWithPath(s.text, location)
	}
	return nil, errors.New("it is no description: it has neither `openapi: 3.x` nor `swagger: \"2.0\"` at the top")
}

// json returns the file as JSON, which is all that kin-openapi reads Swagger from.
func (s *source) json() ([]byte, error) {
	if json.Valid(s.text) || s.tree.Kind == 0 {
		return s.text, nil
	}
	eachMapping(&s.tree, func(mapping *yaml.Node) {
		for i := 0; i < len(mapping.Content); i += 2 {
			key, value := mapping.Content[i], mapping.Content[i+1]
			// YAML takes the key 200, `version: 1.0` and a date for other things than text.
			if key.ShortTag() != "!!merge" {
				key.Tag = "!!str"
			}
			if tag := value.ShortTag(); tag == "!!timestamp" || (tag == "!!float" || tag == "!!int") && (key.Value == "swagger" || key.Value == "version") {
				value.Tag = "!!str"
			}
		}
	})
	var tree any
	if err := s.tree.Decode(&tree); err != nil {
		return nil, err
	}
	return json.Marshal(tree)
}
