package importer

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

const defaultMargin = "  "

// settings is a user's mainstay.yaml. It is changed only by inserting text,
// so that its comments, layout and line ends stay as they are.
type settings struct {
	text string
	root *yaml.Node
}

func parseSettings(text string) (*settings, error) {
	if !utf8.ValidString(text) {
		return nil, errors.New("save it as UTF-8 first")
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, err
	}
	s := &settings{text: text, root: &yaml.Node{}}
	if len(document.Content) > 0 {
		s.root = document.Content[0]
	}
	if s.root.Style&yaml.FlowStyle != 0 {
		return nil, errors.New("write it one setting to a line, and not in {…}")
	}
	return s, nil
}

// find returns a top-level setting's key and value, or nils.
func (s *settings) find(name string) (key, value *yaml.Node) {
	for pair := range slices.Chunk(s.root.Content, 2) {
		if pair[0].Value == name {
			return pair[0], pair[1]
		}
	}
	return nil, nil
}

// lineStart returns where a line, counted from 1, starts. Past the last, it is the end.
func (s *settings) lineStart(number int) (offset int) {
	for line := range strings.Lines(s.text) {
		if number--; number == 0 {
			break
		}
		offset += len(line)
	}
	return offset
}

// offset returns where a node starts.
func (s *settings) offset(node *yaml.Node) int {
	start := s.lineStart(node.Line)
	line := strings.TrimPrefix(s.text[start:], "\uFEFF")
	return len(s.text) - len(line) + len(string([]rune(line)[:node.Column-1]))
}

func (s *settings) insert(offset int, text string) (*settings, error) {
	return parseSettings(s.text[:offset] + text + s.text[offset:])
}

// insertLines puts lines at the start of a line or at the end of the file, each after margin.
func (s *settings) insertLines(offset int, margin string, lines ...string) (*settings, error) {
	end := "\n"
	if strings.Contains(s.text, "\r\n") {
		end = "\r\n"
	}
	text := margin + strings.Join(lines, end+margin) + end
	if offset > 0 && s.text[offset-1] != '\n' {
		text = end + text
	}
	return s.insert(offset, text)
}

// withSchemaFile adds a file to `schema`. hasDefault says that the project uses the file which that setting defaults to.
func (s *settings) withSchemaFile(name string, hasDefault bool) (*settings, error) {
	_, files := s.find("schema")
	switch {
	case files == nil && !hasDefault:
		return s.insertLines(len(s.text), "", "schema: ["+name+"]")
	case files == nil:
		return s.insertLines(len(s.text), "", "schema: [schema.graphqls, "+name+"]")
	case files.Kind != yaml.SequenceNode || len(files.Content) == 0:
		return nil, errors.New("write `schema` as a list, as in [schema.graphqls]")
	case files.Style&yaml.FlowStyle != 0:
		return s.insert(s.offset(files.Content[0]), name+", ")
	}
	last := files.Content[len(files.Content)-1]
	return s.insertLines(s.lineStart(last.Line+1), s.text[s.lineStart(last.Line):s.offset(last)], name)
}

// withService puts the service first among the services, where it can split no other entry or comment.
func (s *settings) withService(service *Service) (*settings, error) {
	key, services := s.find("services")
	switch {
	case key == nil:
		added, err := s.insertLines(len(s.text), "", "services:")
		if err != nil {
			return nil, err
		}
		return added.withService(service)
	case services.Style&yaml.FlowStyle != 0 || services.Kind == yaml.AliasNode:
		return nil, errors.New("write `services` one service to a line, and not in {…}")
	}
	margin := defaultMargin
	if len(services.Content) > 0 {
		margin = strings.Repeat(" ", services.Content[0].Column-1)
	}
	return s.insertLines(s.lineStart(key.Line+1), margin, service.lines(margin)...)
}
