package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/vektah/gqlparser/v2/ast"
)

// operation is one method at one path.
type operation struct {
	*openapi3.Operation
	method, path string
	item         *openapi3.PathItem
}

func (op *operation) String() string { return op.method + " " + op.path }

func (op *operation) tag() string {
	if len(op.Tags) == 0 {
		return ""
	}
	return op.Tags[0]
}

// choose returns the operations that the filters keep, in the description's order, with those of one tag together.
func (d *description) choose(tags, paths []string) ([]*operation, error) {
	var all []*operation
	var knownTags []string
	items := d.Paths.Map()
	for _, path := range inOrder(d.order, items) {
		if items[path] == nil {
			continue
		}
		byMethod := items[path].Operations()
		methods := sortedKeys(byMethod)
		rank := func(method string) int { return strings.Index("GET POST PUT PATCH DELETE", method) }
		slices.SortStableFunc(methods, func(a, b string) int { return rank(a) - rank(b) })
		for _, method := range methods {
			all = append(all, &operation{byMethod[method], method, path, items[path]})
			for _, tag := range byMethod[method].Tags {
				if !slices.Contains(knownTags, tag) {
					knownTags = append(knownTags, tag)
				}
			}
		}
	}
	if all == nil {
		return nil, errors.New("the description has no operations under `paths`")
	}

	hasTag := func(op *operation, tag string) bool {
		return slices.ContainsFunc(op.Tags, func(own string) bool { return strings.EqualFold(own, tag) })
	}
	isBeneath := func(op *operation, path string) bool {
		return strings.HasPrefix(op.path+"/", strings.TrimSuffix("/"+strings.Trim(path, "/"), "/")+"/")
	}
	chosen, unused := filter(all, tags, hasTag)
	if unused != "" {
		return nil, fmt.Errorf("no operation has the tag %q; the tags are: %s", unused, cmp.Or(strings.Join(knownTags, ", "), "none"))
	}
	if chosen, unused = filter(chosen, paths, isBeneath); unused != "" {
		return nil, fmt.Errorf("no chosen operation is at or beneath the path %q", unused)
	}
	slices.SortStableFunc(chosen, func(a, b *operation) int { return slices.Index(knownTags, a.tag()) - slices.Index(knownTags, b.tag()) })
	return chosen, nil
}

// filter keeps the operations that match one of the patterns, if there are any, and returns a pattern that matches none.
func filter(ops []*operation, patterns []string, matches func(*operation, string) bool) (kept []*operation, unused string) {
	for _, pattern := range patterns {
		if !slices.ContainsFunc(ops, func(op *operation) bool { return matches(op, pattern) }) {
			return nil, pattern
		}
	}
	return slices.DeleteFunc(ops, func(op *operation) bool {
		return len(patterns) > 0 && !slices.ContainsFunc(patterns, func(pattern string) bool { return matches(op, pattern) })
	}), ""
}

// call holds an operation's parts while its root field is built.
type call struct {
	*importer
	op *operation
	// name is the field's preferred name, and owner the start of its types' names.
	name, owner string

	field    *field
	argNames names
	// headers alternates names and jq, and http holds the arguments of @http that follow the URL.
	headers []string
	http    []argument
}

// addOperation adds the root field for an operation, or says why it cannot.
func (im *importer) addOperation(op *operation) error {
	if !slices.Contains([]string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}, op.method) {
		return fmt.Errorf("@http has no %s", op.method)
	}
	if other := op.server(); other != "" && other != im.service.server {
		return errors.New("it is on a server of its own")
	}
	c := &call{importer: im, op: op, name: op.name(), argNames: names{}}
	c.owner = pascal(c.name)

	// All that can fail comes first, so that an operation which is left out leaves no types behind.
	reply, err := c.chooseReply()
	if err != nil {
		return err
	}
	body, err := c.chooseBody()
	if err != nil {
		return err
	}
	parameters, err := c.chooseParameters()
	if err != nil {
		return err
	}

	root := ast.Mutation
	if op.method == http.MethodGet && reply.stream {
		root = ast.Subscription
	} else if op.method == http.MethodGet {
		root = ast.Query
	}
	c.field = &field{name: c.claimField(root), description: op.describe(), section: op.tag()}
	url := c.addParameters(parameters)
	c.addBody(body)
	core := c.addReply(reply, root)
	if c.headers != nil {
		c.http = slices.Insert(c.http, 0, argument{"headers", text(jqObject(c.headers))})
	}
	c.field.directives = []directive{{"http", append([]argument{
		{"service", quote(im.service.name)}, {strings.ToLower(op.method), text(url)},
	}, c.http...)}}
	if core {
		c.field.directives = append(c.field.directives, directive{name: "core"})
	}
	if op.Deprecated {
		c.field.directives = append(c.field.directives, deprecated)
	}
	im.roots[root].fields = append(im.roots[root].fields, c.field)
	im.addSecurity(op)
	if len(op.Callbacks) > 0 {
		im.note(op.String(), "its callbacks are not set up; see @async")
	}
	return nil
}

func (c *call) claimField(root ast.Operation) string {
	choices := []string{c.name}
	if existing := map[ast.Operation]*ast.Definition{
		ast.Query: c.taken.Query, ast.Mutation: c.taken.Mutation, ast.Subscription: c.taken.Subscription,
	}[root]; existing != nil && existing.Fields.ForName(c.name) != nil {
		choices = append(choices, camel(c.service.name)+c.owner)
	} else if whole := camel(c.op.OperationID); whole != "" {
		choices = append(choices, whole)
	}
	return c.rootNames[root].claim(choices...)
}

// server returns the URL of the server that the operation or its path names, or "".
func (op *operation) server() string {
	if op.Servers != nil && len(*op.Servers) > 0 {
		return serverURL(*op.Servers)
	}
	return serverURL(op.item.Servers)
}

func (op *operation) describe() string {
	summary, description := strings.TrimSpace(op.Summary), strings.TrimSpace(op.Description)
	if summary == "" || strings.HasPrefix(strings.ToLower(description), strings.ToLower(strings.TrimSuffix(summary, "."))) {
		return description
	}
	return strings.TrimSpace(summary + "\n\n" + description)
}

var (
	nonWord = regexp.MustCompile(`\W`)
	// springSuffix is what Springfox adds to a method's name.
	springSuffix = regexp.MustCompile(`Using(GET|POST|PUT|PATCH|DELETE)(_\d+)?$`)
	// readVerb matches a verb that is dropped from the name of a query.
	readVerb = regexp.MustCompile(`^(?:get|retrieve|fetch|read)([A-Z][a-z].*)$|^(.+)(?:Retrieve|Read)$`)
	// routePrefix is a segment of a path that names no resource.
	routePrefix = regexp.MustCompile(`^(api|rest|v\d[\w.]*)$`)
)

// name returns a field name from the operation's id, without what frameworks add, or else from its path.
func (op *operation) name() string {
	fastAPISuffix := nonWord.ReplaceAllString(op.path, "_") + "_" + strings.ToLower(op.method)
	name := camel(springSuffix.ReplaceAllString(strings.TrimSuffix(op.OperationID, fastAPISuffix), ""))
	if name == "" {
		return op.nameByPath()
	}
	if match := readVerb.FindStringSubmatch(name); op.method == http.MethodGet && match != nil && !strings.HasPrefix(match[1], "By") {
		return camel(match[1] + match[2])
	}
	return name
}

// nameByPath names GET /users/{id}/pets "userPets", and POST to the same path "createUserPet".
func (op *operation) nameByPath() string {
	var nouns []string
	for segment := range strings.SplitSeq(op.path, "/") {
		if last := len(nouns) - 1; strings.HasPrefix(segment, "{") && last >= 0 {
			nouns[last] = singular(nouns[last])
		} else if segment != "" && !strings.HasPrefix(segment, "{") && !routePrefix.MatchString(segment) {
			nouns = append(nouns, segment)
		}
	}
	noun := strings.Join(nouns, " ")
	switch op.method {
	case http.MethodGet:
		return cmp.Or(camel(noun), "root")
	case http.MethodPost:
		return camel("create " + singular(noun))
	case http.MethodPut:
		return camel("replace " + noun)
	case http.MethodPatch:
		return camel("update " + noun)
	}
	return camel("delete " + noun)
}
