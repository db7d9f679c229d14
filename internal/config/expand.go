package config

import (
	"regexp"
	"strings"
)

// reference matches "$${", a whole ${file:PATH}, ${NAME} or ${NAME:-default}, or else a stray "${".
var reference = regexp.MustCompile(`\$\$\{|\$\{(?:file:([^-{}$][^{}$]*)\}|([A-Za-z_]\w*)(:-(?:[^{}$]|\$[^{}])*\$?)?\})?`)

// expand replaces references to the environment and to files. It works on a parsed value, so
// whatever those hold stays text. It reports false when the result is incomplete.
func (l *loader) expand(path, text string) (pieces []piece, ok bool) {
	var unset []string
	var unreadable error
	malformed := false
	for {
		at := reference.FindStringIndex(text)
		if at == nil {
			break
		}
		parts := reference.FindStringSubmatch(text[at[0]:at[1]])
		next := piece{text: parts[0]}
		switch file, name := strings.TrimSpace(parts[1]), parts[2]; {
		case file != "":
			if content, err := l.readFile(l.cfg.abs(file)); err != nil {
				unreadable = err
			} else {
				next = piece{text: content, file: l.cfg.abs(file)}
			}
		case name == "":
			next.text, malformed = "${", malformed || parts[0] != "$${"
		default:
			v, set := l.lookup(name)
			if fallback, has := strings.CutPrefix(parts[3], ":-"); has && v == "" {
				next.text = fallback
			} else if set {
				next.text = v
			} else {
				unset = append(unset, name)
			}
		}
		pieces, text = append(pieces, piece{text: text[:at[0]]}, next), text[at[1]:]
	}
	pieces = append(pieces, piece{text: text})
	const allowUnset = "To do without it, `mainstay check` takes --allow-unset."
	switch {
	case malformed:
		l.fail(path, "Write ${NAME}, ${NAME:-default} or ${file:PATH}, or $${ for the characters themselves.", "has a ${ that names no variable")
	case unset == nil && unreadable == nil:
		return pieces, true
	case l.allowUnset(path):
		l.markUnknown(path)
	case unreadable != nil:
		l.fail(path, SecretFileHint+" "+allowUnset, "reads %v", unreadable)
	default:
		l.fail(path, "Set it, or give a default: ${"+unset[0]+":-value}. "+allowUnset, "reads %s, which the environment does not set", strings.Join(unset, " and "))
	}
	return pieces, false
}
