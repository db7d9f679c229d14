package spec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/mainstay/mainstay/internal/textfile"
	"github.com/mainstay/mainstay/internal/value"
)

const (
	// maxFile bounds each file of a description. The largest public ones are a few tens of megabytes.
	maxFile = 128 << 20
	// maxHops bounds a chain of references, which may be a circle.
	maxHops = 100
)

// files reads the files of one description, each once.
type files struct {
	ctx    context.Context
	remote bool
	dir    string
	read   map[string]*source
	// refused is set once a reference needs --remote-refs.
	refused error
}

// source is one file.
type source struct {
	files    *files
	location *url.URL
	// name is a local file's path from the description's folder, or else a URL.
	name string
	root *node
	err  error
}

func isLocal(location *url.URL) bool {
	return location.Host == "" && (location.Scheme == "" || location.Scheme == "file")
}

func (f *files) open(location *url.URL) (*node, error) {
	s := f.read[location.String()]
	if s == nil {
		s = &source{files: f, location: location, name: location.Redacted()}
		if relative, err := filepath.Rel(f.dir, filepath.FromSlash(location.Path)); err == nil && isLocal(location) {
			s.name = filepath.ToSlash(relative)
		}
		var text string
		if text, s.err = f.readText(location); s.err == nil {
			s.root, s.err = s.parse(text)
		}
		f.read[location.String()] = s
	}
	return s.root, s.err
}

func (f *files) readText(location *url.URL) (string, error) {
	if isLocal(location) {
		return textfile.ReadUpTo(filepath.FromSlash(location.Path), maxFile)
	}
	if !f.remote {
		f.refused = cmp.Or(f.refused, fmt.Errorf("%s: a remote reference is fetched only with --remote-refs", location.Redacted()))
		return "", f.refused
	}
	request, err := http.NewRequestWithContext(f.ctx, http.MethodGet, location.String(), nil)
	if err != nil {
		return "", err
	}
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", errors.New(response.Status)
	}
	return textfile.DecodeUpTo(response.Body, maxFile)
}

// ref returns what the node refers to, or "". A property may be named $ref, but its schema is no string.
func (n *node) ref() string {
	if ref := n.child("$ref"); ref.is(value.String) {
		return ref.scalar
	}
	return ""
}

// resolve follows references, if the node is one, to their end.
func (n *node) resolve() (_ *node, err error) {
	start := n
	for hops := 0; n.ref() != ""; hops++ {
		if hops == maxHops {
			return nil, fmt.Errorf("the reference at %s leads in a circle", start.place())
		}
		if n, err = n.follow(n.ref()); err != nil {
			return nil, err
		}
	}
	return n, nil
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// follow returns the target of a reference that is written at n.
func (n *node) follow(ref string) (*node, error) {
	file, pointer, _ := strings.Cut(ref, "#")
	target := n.source.root
	if file != "" {
		location, err := n.source.location.Parse(file)
		if err == nil && isLocal(location) && !isLocal(n.source.location) {
			err = errors.New("a remote file may not refer to a local one")
		}
		if err == nil {
			target, err = n.source.files.open(location)
		}
		if err != nil {
			return nil, fmt.Errorf("%s refers to %s: %w", n.place(), file, err)
		}
	}
	for step := range strings.SplitSeq(strings.TrimPrefix(pointer, "/"), "/") {
		if step != "" {
			target = target.step(pointerEscapes.Replace(step))
		}
	}
	if target == nil {
		return nil, fmt.Errorf("%s refers to %s, which does not exist", n.place(), ref)
	}
	return target, nil
}

// step takes one step of a JSON pointer, which its writer may or may not have percent-encoded.
func (n *node) step(name string) *node {
	if i, err := strconv.Atoi(name); err == nil && n.is(value.List) && i >= 0 && i < len(n.children) {
		return n.children[i]
	}
	decoded, _ := url.PathUnescape(name)
	return cmp.Or(n.child(decoded), n.child(name))
}
