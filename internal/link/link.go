// Package link reads @link, with which a schema names a specification that it uses.
package link

import (
	"cmp"
	"path"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
)

// Link is one use of @link.
type Link struct {
	URL string
	// Name is the specification's own, and Prefix the one that this schema knows it by.
	Name, Prefix, Version string
	// Purpose is SECURITY, EXECUTION or "".
	Purpose string
	// Imports maps the directives and types that the schema has imported to their own names. A directive's starts with @.
	Imports map[string]string
}

// Read reads a use of @link.
func Read(d *ast.Directive) Link {
	text := func(name string) string {
		if arg := d.Arguments.ForName(name); arg != nil && arg.Value.Kind != ast.NullValue {
			return arg.Value.Raw
		}
		return ""
	}
	url := strings.TrimSuffix(text("url"), "/")
	l := Link{URL: url, Name: path.Base(path.Dir(url)), Version: path.Base(url), Purpose: text("for"), Imports: map[string]string{}}
	l.Prefix = cmp.Or(text("as"), l.Name)
	imports := d.Arguments.ForName("import")
	if imports == nil || imports.Value.Kind == ast.NullValue {
		return l
	}
	items := imports.Value.Children
	if imports.Value.Kind != ast.ListValue {
		items = ast.ChildValueList{{Value: imports.Value}} // one value stands for a list of one
	}
	for _, item := range items {
		name, local := item.Value.Raw, item.Value.Raw
		if own := item.Value.Children.ForName("name"); own != nil {
			name, local = own.Raw, cmp.Or(item.Value.Children.ForName("as"), own).Raw
		}
		l.Imports[local] = name
	}
	return l
}
