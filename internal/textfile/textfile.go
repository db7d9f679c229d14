// Package textfile reads the text files that users write, however their editors saved them.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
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
	if err != nil {
		return "", withoutPath(err)
	}
	return Decode(raw)
}

// ReadUpTo is [Read] for a file of at most limit bytes.
func ReadUpTo(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", withoutPath(err)
	}
	defer file.Close()
	return DecodeUpTo(file, limit)
}

// DecodeUpTo is [ReadUpTo] for a reader.
func DecodeUpTo(r io.Reader, limit int) (string, error) {
	raw, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err != nil {
		return "", withoutPath(err)
	} else if len(raw) > limit {
		return "", fmt.Errorf("it is larger than %d MiB", limit>>20)
	}
	return Decode(raw)
}

func withoutPath(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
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
