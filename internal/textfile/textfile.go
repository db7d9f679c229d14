// Package textfile reads the text files that users write, however their editors saved them.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns a file's text in UTF-8, with "\n" line ends and no byte order mark.
// The file is in UTF-8, or in UTF-16 with a mark. An error does not repeat the path.
func Read(path string) (string, error) {
	raw, err := os.ReadFile(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return "", failed.Err
	} else if err != nil {
		return "", err
	}
	return Decode(raw)
}

// Decode is [Read] for bytes that are already at hand.
func Decode(raw []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), raw)
	if err != nil {
		return "", err
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded))
	if !utf8.Valid(decoded) || bytes.IndexByte(decoded, 0) >= 0 {
		at := strings.IndexAny(text, "\x00\uFFFD")
		return "", fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8", 1+strings.Count(text[:at], "\n"))
	}
	return text, nil
}
