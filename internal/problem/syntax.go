package problem

import (
	"errors"
	"strings"

	"github.com/vektah/gqlparser/v2/gqlerror"
)

// OfParser converts an error of gqlparser's. One with no place of its own is put in file.
func OfParser(file string, err error) Problem {
	p := Problem{File: file, Message: err.Error()}
	if located, ok := errors.AsType[*gqlerror.Error](err); ok && len(located.Locations) > 0 {
		p.File, _ = located.Extensions["file"].(string)
		p.Line, p.Column, p.Message = located.Locations[0].Line, located.Locations[0].Column, located.Message
	}
	return p
}

// OfSyntax is [OfParser], with a hint, for the text of a GraphQL file that does not parse.
func OfSyntax(file, text string, err error) Problem {
	p := OfParser(file, err)
	p.Hint = `Check the syntax here and just before. Inside a string, write " as \" and \ as \\.`
	if lines := strings.Split(text, "\n"); p.Line >= 1 && p.Line <= len(lines) {
		p.Hint = OddCharacter(lines[p.Line-1], p.Hint)
	}
	return p
}

// YAMLHint names a tab or a pasted character as the cause of a YAML error on a line.
// It returns the line that holds the cause, and "" if it finds none.
func YAMLHint(text string, line int) (causeLine int, hint string) {
	switch lines := strings.Split(text, "\n"); {
	case line < 1 || line > len(lines):
	case strings.HasPrefix(strings.TrimLeft(lines[line-1], " "), "\t"):
		return line, "Indent with spaces: YAML allows no tabs."
	case OddCharacter(lines[line-1], "") != "":
		return line, OddCharacter(lines[line-1], "")
	case line > 1 && OddCharacter(lines[line-2], "") != "": // a broken key is noticed a line later
		return line - 1, OddCharacter(lines[line-2], "")
	}
	return line, ""
}
