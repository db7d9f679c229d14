// Package route parses and fills the URL templates of @http.
package route

// Template is a parsed URL template.
type Template struct{ source string }

// String returns the template's source.
func (t *Template) String() string { return t.source }
