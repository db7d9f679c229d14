package cases

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/textfile"
)

// file is a txtar archive. The library for those knows no line numbers, and takes a marker with a stray space for text.
type file struct {
	path        string
	description string
	sections    []*section
}

// section is a "-- name --" line and the text beneath it.
type section struct {
	// name is in lower case, and marker is the whole line as it was written.
	name, marker string
	line         int
	text         string
}

// line is a line that is neither blank nor a comment.
type line struct {
	number   int
	text     string
	indented bool
}

var marker = regexp.MustCompile(`^--[\s\pZ]*(\pL.*?)[\s\pZ]*--[\s\pZ]*$`)

func readFile(path string) (*file, problem.List) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, problem.List{{File: path, Message: err.Error()}}
	}
	f := &file{path: path}
	body, start, end, number := &f.description, 0, 0, 0
	for written := range strings.Lines(text) {
		number, end = number+1, end+len(written)
		if match := marker.FindStringSubmatch(written); match != nil {
			s := &section{name: strings.ToLower(match[1]), marker: strings.TrimSuffix(written, "\n"), line: number}
			f.sections, body, start = append(f.sections, s), &s.text, end
		}
		*body = text[start:end]
	}
	return f, nil
}

func (f *file) problem(line int, hint, format string, args ...any) problem.Problem {
	return problem.Problem{File: f.path, Line: line, Column: 1, Message: fmt.Sprintf(format, args...), Hint: hint}
}

// insertAfter adds a section.
func (f *file) insertAfter(earlier *section, name, text string) *section {
	s := &section{name: name, marker: "-- " + name + " --", line: earlier.line, text: text}
	f.sections = slices.Insert(f.sections, slices.Index(f.sections, earlier)+1, s)
	return s
}

func (f *file) remove(s *section) {
	f.sections = slices.DeleteFunc(f.sections, func(other *section) bool { return other == s })
}

// write saves the file as UTF-8, with the line ends that it had.
func (f *file) write() error {
	text := []byte(f.description)
	for _, s := range f.sections {
		if text = fmt.Appendf(text, "%s\n%s", s.marker, s.text); !bytes.HasSuffix(text, []byte("\n")) {
			text = append(text, '\n')
		}
	}
	if before, _ := os.ReadFile(f.path); bytes.Contains(before, []byte("\r\n")) {
		text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	return os.WriteFile(f.path, text, 0o644)
}

// lines returns nothing for a nil section.
func (s *section) lines() (kept []line) {
	if s == nil {
		return nil
	}
	for i, text := range strings.Split(s.text, "\n") {
		if trimmed := strings.TrimSpace(text); trimmed != "" && trimmed[0] != '#' {
			kept = append(kept, line{number: s.line + 1 + i, text: trimmed, indented: !strings.HasPrefix(text, trimmed)})
		}
	}
	return kept
}

// inPlace returns the text after so many empty lines that a parser gives its positions in the file.
func (s *section) inPlace() string { return strings.Repeat("\n", s.line) + s.text }

// replace gives the section other content, and keeps its comments and the empty lines at its end.
func (s *section) replace(content string) {
	var above strings.Builder
	lines := strings.SplitAfter(s.text, "\n")
	end := len(lines)
	for end > 0 && isBlankOrComment(lines[end-1]) {
		end--
	}
	for _, text := range lines[:end] {
		if strings.HasPrefix(strings.TrimSpace(text), "#") {
			above.WriteString(text)
		}
	}
	s.text = above.String() + content + strings.Join(lines[end:], "")
}

func isBlankOrComment(text string) bool {
	text = strings.TrimSpace(text)
	return text == "" || text[0] == '#'
}

func join(lines []line) string {
	texts := make([]string, len(lines))
	for i, l := range lines {
		texts[i] = l.text
	}
	return strings.Join(texts, "\n")
}
