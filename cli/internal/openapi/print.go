package openapi

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/vektah/gqlparser/v2/ast"
)

// The schema is printed here, and not by gqlparser's formatter, which puts a
// field with all its directives on one line and every description on three.

// definition is a type of the schema.
type definition struct {
	keyword, name, description string
	fields                     []*field
	implements                 []string
	oneOf                      bool
	// members is a union's, and base the one among them that the others extend.
	members []*definition
	base    *definition
	// unfinished is set while its fields are being added.
	unfinished bool
}

// field is a field, an argument, or with no type an enum's value.
type field struct {
	name, description, typ string
	arguments              []*field
	directives             []directive
	// section heads a run of root fields.
	section string
}

type directive struct {
	name      string
	arguments []argument
}

// argument is a directive's. Its value is GraphQL.
type argument struct{ name, value string }

var deprecated = directive{name: "deprecated"}

func valueDirective(jq string) directive { return directive{"value", []argument{{"jq", text(jq)}}} }

const (
	lineWidth = 100
	step      = "  "
)

// text writes a string. One with several lines or with quotes is a block, where nothing needs escaping.
func text(s string) string {
	block := strings.ReplaceAll(s, `"""`, `\"""`)
	switch {
	case strings.Contains(s, "\n") || strings.HasSuffix(s, `"`) || strings.HasSuffix(s, `\`):
		return "\"\"\"\n" + block + "\n\"\"\""
	case strings.ContainsAny(s, `"\`):
		return `"""` + block + `"""`
	}
	return `"` + s + `"`
}

func indent(lines string) string {
	var b strings.Builder
	for line := range strings.Lines(lines) {
		if line != "\n" {
			b.WriteString(step)
		}
		b.WriteString(line)
	}
	return b.String()
}

// describe writes a description above what it describes.
func describe(description, subject string) string {
	description = strings.TrimSpace(strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || r == '\uFEFF') {
			return -1
		}
		return r
	}, description))
	if description == "" {
		return subject
	}
	var lines []string
	for line := range strings.SplitSeq(description, "\n") {
		lines = append(lines, wrap(strings.TrimRight(line, " \t"))...)
	}
	return text(strings.Join(lines, "\n")) + "\n" + subject
}

// wrap breaks a long line of prose. Markdown's tables and indented code stay as they are.
func wrap(line string) (lines []string) {
	const width = lineWidth - 8
	for len(line) > width && unicode.IsLetter(rune(line[0])) {
		// A line that starts with a sign or a number could turn into a list.
		at := width
		for at > 0 && (line[at-1] != ' ' || !unicode.IsLetter(rune(line[at]))) {
			at--
		}
		if at == 0 {
			break
		}
		lines, line = append(lines, strings.TrimRight(line[:at], " ")), line[at:]
	}
	return append(lines, line)
}

// list writes items in parentheses: on one line if that fits in room, and else one to a line.
func list(items []string, room int) string {
	if len(items) == 0 {
		return ""
	}
	if line := "(" + strings.Join(items, ", ") + ")"; len(line) <= room && !strings.Contains(line, "\n") {
		return line
	}
	return "(\n" + indent(strings.Join(items, "\n")) + "\n)"
}

func (d directive) String() string {
	var items []string
	for _, a := range d.arguments {
		items = append(items, a.name+": "+a.value)
	}
	return "@" + d.name + list(items, lineWidth-len(d.name)-5)
}

func (f *field) String() string {
	var arguments, directives []string
	for _, a := range f.arguments {
		arguments = append(arguments, a.String())
	}
	for _, d := range f.directives {
		directives = append(directives, d.String())
	}
	head := f.name + list(arguments, lineWidth-len(f.name)-len(f.typ)-4)
	if f.typ != "" {
		head += ": " + f.typ
	}
	tail := strings.Join(slices.Insert(directives, 0, ""), " ")
	if lastLine := head[strings.LastIndex(head, "\n")+1:]; tail != "" && (len(step+lastLine+tail) > lineWidth || strings.Contains(tail, "\n")) {
		tail = ""
		for _, d := range f.directives {
			tail += "\n" + indent(d.String())
		}
	}
	return describe(f.description, head+tail)
}

// print writes the definition, with between after each field but the last.
func (d *definition) print(between string) string {
	head := d.keyword + " " + d.name
	if d.implements != nil {
		head += " implements " + strings.Join(d.implements, " & ")
	}
	if d.oneOf {
		head += " @oneOf"
	}
	var parts []string
	for _, member := range d.members {
		parts = append(parts, member.name)
	}
	if parts != nil {
		return describe(d.description, head+" = "+strings.Join(parts, " | "))
	}
	section := ""
	for _, f := range d.fields {
		if f.section != section {
			section = f.section
			parts = append(parts, "# "+oneLine(section))
		}
		parts = append(parts, f.String())
	}
	return describe(d.description, head+" {\n"+indent(strings.Join(parts, between))+"\n}")
}

// print writes the schema of a description that was read from file.
func (im *importer) print(file string) string {
	blocks := []string{fmt.Sprintf(`# Imported from %s, and yours to edit.
#
# Every root field is core: the page waits for it. Where a page can do without
# one, make it nullable and drop its @core, and it degrades instead of failing.`, oneLine(file))}

	for _, operation := range []ast.Operation{ast.Query, ast.Mutation, ast.Subscription} {
		if root := im.roots[operation]; root.fields != nil {
			blocks = append(blocks, root.print("\n\n"))
		}
	}
	for _, keywords := range []string{"type interface union", "input", "enum"} {
		for _, def := range im.definitions {
			if strings.Contains(keywords, def.keyword) {
				blocks = append(blocks, def.print("\n"))
			}
		}
	}
	meanings := map[string]string{
		jsonScalar:  "Any JSON value.",
		int64Scalar: "A whole number of up to 64 bits. JavaScript rounds those past 2^53.",
	}
	for _, scalar := range sortedKeys(im.scalars) {
		blocks = append(blocks, describe(meanings[scalar], "scalar "+im.scalars[scalar]))
	}
	if im.notes != nil {
		blocks = append(blocks, "# What the description says and this schema does not:\n# - "+strings.Join(im.notes, "\n# - "))
	}
	return strings.Join(blocks, "\n\n") + "\n"
}
