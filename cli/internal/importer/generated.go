package importer

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/naming"
	"github.com/mainstay/mainstay/internal/schema"
)

// Source says what a service is imported from.
type Source struct {
	// Kind is the importer's command, such as "openapi".
	Kind string
	// Name is the file or the URL, with nothing secret in it.
	Name string
	// Service is the default for the service's name.
	Service string
}

const (
	choicesLabel  = "# Flags that --update keeps: "
	checksumLabel = "# Checksum: "
)

// generatedText returns a generated file: a header, which records the choices and a checksum, and then the schema.
func generatedText(source Source, service string, choices Choices, sdl string) (string, error) {
	recorded, err := json.Marshal(choices)
	header := fmt.Sprintf(`%s
#
# Change these types in an overlay, with "extend type". To take in a new version of the service:
#   mainstay import %s %s --out . --service %s --update
#
%s%s
`, schema.GeneratedMark, source.Kind, naming.OneLine(source.Name), service, choicesLabel, recorded)
	return header + checksumLabel + checksum(sdl) + "\n\n" + sdl, err
}

// checksum ignores the spaces that editors and version control add and remove.
func checksum(sdl string) string {
	sum := sha256.New()
	for word := range strings.FieldsSeq(sdl) {
		_, _ = io.WriteString(sum, word)
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}

// readGenerated returns the choices that a generated file records. It fails if rewriting the file would lose someone's work.
func readGenerated(text string) (choices Choices, err error) {
	if !strings.HasPrefix(text, schema.GeneratedMark) {
		return choices, errors.New("is not a generated file")
	}
	header, rest, _ := strings.Cut(text, "\n"+checksumLabel)
	_, recorded, _ := strings.Cut(header, "\n"+choicesLabel)
	sum, sdl, _ := strings.Cut(rest, "\n")
	if json.Unmarshal([]byte(recorded), &choices) != nil || strings.TrimSpace(sum) != checksum(sdl) {
		return choices, errors.New("has been edited")
	}
	return choices, nil
}
