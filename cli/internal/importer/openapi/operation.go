package openapi

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/naming"
	"github.com/mainstay/mainstay/cli/internal/importer/openapi/internal/spec"
)

// operation is one method at one path.
type operation struct {
	*spec.Operation
	// name is its field's preferred name.
	name string
	// servers are its own, or else the description's.
	servers []string
}

func newOperation(described *spec.Operation, doc *spec.Document) *operation {
	op := &operation{Operation: described, servers: described.Servers}
	if op.name = op.nameByID(); op.servers == nil {
		op.servers = doc.Servers
	}
	return op
}

func (op *operation) String() string { return op.Method + " " + op.Path }

// Names implements [importer.Operation].
func (op *operation) Names() []string { return []string{op.String(), op.name, cmp.Or(op.ID, op.name)} }

func (op *operation) tag() string {
	if len(op.Tags) == 0 {
		return ""
	}
	return op.Tags[0]
}

func (op *operation) hasTag(tag string) bool {
	return slices.ContainsFunc(op.Tags, func(own string) bool { return strings.EqualFold(own, tag) })
}

func (op *operation) isBeneath(path string) bool {
	return strings.HasPrefix(op.Path+"/", strings.TrimSuffix("/"+strings.Trim(path, "/"), "/")+"/")
}

// route returns the path without a #fragment, by which some descriptions tell apart operations at one path.
func (op *operation) route() string {
	route, _, _ := strings.Cut(op.Path, "#")
	return route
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
	// routePrefix is a segment of a path that names no resource.
	routePrefix = regexp.MustCompile(`^(api|rest|v\d[\w.]*)$`)
)

// nameByID returns a field name from the operation's id, without what frameworks add, or else from its path.
func (op *operation) nameByID() string {
	fastAPISuffix := nonWord.ReplaceAllString(op.Path, "_") + "_" + strings.ToLower(op.Method)
	name := naming.Camel(springSuffix.ReplaceAllString(strings.TrimSuffix(op.ID, fastAPISuffix), ""))
	if name == "" {
		return op.nameByPath()
	}
	if op.Method == http.MethodGet {
		return naming.Query(name)
	}
	return name
}

// nameByPath names GET /users/{id}/pets "userPets", and POST to the same path "createUserPet".
func (op *operation) nameByPath() string {
	var nouns []string
	for segment := range strings.SplitSeq(op.Path, "/") {
		if last := len(nouns) - 1; strings.HasPrefix(segment, "{") && last >= 0 {
			nouns[last] = naming.Singular(nouns[last])
		} else if segment != "" && !strings.HasPrefix(segment, "{") && !routePrefix.MatchString(segment) {
			nouns = append(nouns, segment)
		}
	}
	noun := strings.Join(nouns, " ")
	switch op.Method {
	case http.MethodGet:
		return cmp.Or(naming.Camel(noun), "root")
	case http.MethodPost:
		return naming.Camel("create " + naming.Singular(noun))
	case http.MethodPut:
		return naming.Camel("replace " + noun)
	case http.MethodPatch:
		return naming.Camel("update " + noun)
	}
	return naming.Camel("delete " + noun)
}
