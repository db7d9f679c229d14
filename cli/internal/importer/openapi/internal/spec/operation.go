package spec

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/internal/value"
)

var methods = []string{"get", "post", "put", "patch", "delete", "head", "options", "trace", "query"}

var isStatus = regexp.MustCompile(`^([1-5](\d\d|[Xx][Xx])|default)$`)

func (r *reader) operations() (all []*Operation) {
	for path, written := range r.root.get("paths").members() {
		if strings.HasPrefix(path, "x-") {
			continue
		}
		item, err := written.resolve()
		if err != nil {
			all = append(all, &Operation{Method: "*", Path: path, Err: err})
		}
		for _, method := range methods {
			if n := cmp.Or(item.child(method), item.child(strings.ToUpper(method))); n != nil {
				op := &Operation{Method: strings.ToUpper(method), Path: "/" + strings.TrimPrefix(path, "/")}
				op.Err = r.readOperation(op, n, item)
				all = append(all, op)
			}
		}
	}
	return all
}

func (r *reader) readOperation(op *Operation, written, item *node) error {
	n, err := written.object("operation")
	if err != nil {
		return err
	}
	op.ID, op.Summary, op.Description = n.text("operationId"), n.text("summary"), n.text("description")
	op.Tags, op.Deprecated, op.HasCallbacks = n.get("tags").texts(), n.flag("deprecated"), n.get("callbacks").names() != nil
	if op.Servers = servers(n); op.Servers == nil {
		op.Servers = servers(item)
	}
	op.Security = r.security(cmp.Or(n.get("security"), r.root.get("security")))
	if err := r.readRequest(op, n, item); err != nil {
		return err
	}
	responses, err := n.child("responses").resolve()
	if err != nil {
		return err
	}
	for _, status := range slices.Sorted(slices.Values(responses.names())) {
		if !isStatus.MatchString(status) {
			continue
		}
		response := &Response{Status: status}
		if strings.HasPrefix(status, "2") || status == "default" && !slices.ContainsFunc(op.Responses, (*Response).IsSuccess) {
			if err := r.readResponse(response, responses.child(status), r.mediaTypes(n, "produces")); err != nil {
				return err
			}
		}
		op.Responses = append(op.Responses, response)
	}
	return nil
}

// object resolves a node that must be an object.
func (n *node) object(what string) (*node, error) {
	resolved, err := n.resolve()
	if err == nil && !resolved.is(value.Object) {
		err = fmt.Errorf("the %s at %s is %v, and not an object", what, n.place(), resolved.kind)
	}
	return resolved, err
}

// IsSuccess reports whether the status is a 2xx.
func (r *Response) IsSuccess() bool { return strings.HasPrefix(r.Status, "2") }

func (r *reader) readResponse(response *Response, written *node, produces []string) error {
	n, err := written.resolve()
	if err != nil {
		return err
	}
	response.Headers, response.Links = n.get("headers").names(), n.get("links").names()
	switch {
	case n.child("content") != nil:
		response.Content, err = r.content(n)
	case n.child("schema") != nil:
		response.Content = inEach(produces, r.schema(n.child("schema")))
	case n.child("type") != nil || n.child("properties") != nil || n.child("allOf") != nil:
		response.Content = inEach(produces, r.schema(written)) // a schema stands where its response should
	}
	return err
}

// mediaTypes returns Swagger's `produces` or `consumes` for an operation.
func (r *reader) mediaTypes(op *node, key string) []string {
	for _, from := range []*node{op, r.root} {
		if types := from.get(key).texts(); types != nil {
			return types
		}
	}
	return []string{"application/json"}
}

func inEach(mediaTypes []string, s *Schema) (content []*Media) {
	for _, mediaType := range mediaTypes {
		content = append(content, &Media{Type: mediaType, Schema: s})
	}
	return content
}

func (r *reader) content(owner *node) (content []*Media, _ error) {
	all, err := owner.child("content").resolve()
	if err != nil {
		return nil, err
	}
	for mediaType, written := range all.members() {
		n, err := written.resolve()
		if err != nil {
			return nil, err
		}
		media := &Media{Type: mediaType, Schema: r.schema(cmp.Or(n.child("schema"), n.child("itemSchema"))), styles: map[string]Style{}}
		for key, encoding := range n.get("encoding").members() {
			media.styles[key] = r.style(encoding, InQuery)
		}
		content = append(content, media)
	}
	return content, nil
}
