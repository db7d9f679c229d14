package sdl

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/naming"
)

// The schema is printed here, and not by gqlparser's formatter, which puts a
// field with all its directives on one line and every description on three.

const (
	lineWidth = 100
	step      = "  "
)

// Text writes a string. One with several lines or with quotes is a block, where nothing needs escaping.
func Text(s string) string {
	block := strings.ReplaceAll(s, `"""`, `\"""`)
	switch {
	case strings.Contains(s, "\n") || strings.HasSuffix(s, `"`) || strings.HasSuffix(s, `\`):
		return "\"\"\"\n" + block + "\n\"\"\""
	case strings.ContainsAny(s, `"\`):
		return `"""` + block + `"""`
	}
	return `"` + s + `"`
}

// Indent sets each line in by one level.
func Indent(lines string) string {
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
	return Text(strings.Join(lines, "\n")) + "\n" + subject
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
	return "(\n" + Indent(strings.Join(items, "\n")) + "\n)"
}

func (d Directive) String() string {
	var items []string
	for _, a := range d.Arguments {
		items = append(items, a.Name+": "+a.Value)
	}
	return "@" + d.Name + list(items, lineWidth-len(d.Name)-5)
}

func (f *Field) String() string {
	var arguments, directives []string
	for _, a := range f.Arguments {
		arguments = append(arguments, a.String())
	}
	for _, d := range f.Directives {
		directives = append(directives, d.String())
	}
	head := f.Name + list(arguments, lineWidth-len(f.Name)-len(f.Type)-4)
	if f.Type != "" {
		head += ": " + f.Type
	}
	if f.Default != "" {
		head += " = " + f.Default
	}
	tail := strings.Join(slices.Insert(directives, 0, ""), " ")
	if lastLine := head[strings.LastIndex(head, "\n")+1:]; tail != "" && (len(step+lastLine+tail) > lineWidth || strings.Contains(tail, "\n")) {
		tail = ""
		for _, d := range f.Directives {
			tail += "\n" + Indent(d.String())
		}
	}
	return describe(f.Description, head+tail)
}

// print writes the definition, with between after each field but the last.
func (d *Definition) print(between string) string {
	head := string(d.Keyword) + " " + d.Name
	if d.extends {
		head = "extend " + head
	}
	if len(d.Implements) > 0 {
		head += " implements " + strings.Join(d.Implements, " & ")
	}
	for _, directive := range d.Directives {
		head += " " + directive.String()
	}
	if len(d.Members) > 0 {
		return describe(d.Description, head+" = "+strings.Join(d.Members, " | "))
	} else if d.Fields == nil {
		return describe(d.Description, head)
	}
	var parts []string
	section := ""
	for _, f := range d.Fields {
		if f.Section != section {
			section = f.Section
			parts = append(parts, "# "+naming.OneLine(section))
		}
		parts = append(parts, f.String())
	}
	return describe(d.Description, head+" {\n"+Indent(strings.Join(parts, between))+"\n}")
}
