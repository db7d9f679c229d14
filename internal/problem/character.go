package problem

import (
	"fmt"
	"strings"
	"unicode"
)

// OddCharacter returns a hint for a syntax error on a line that holds a character
// which is invisible or looks like another, as text pasted from a document may. For any other line it returns usual.
func OddCharacter(line, usual string) string {
	for _, r := range line {
		if r != '\t' && !unicode.IsPrint(r) || strings.ContainsRune("“”‘’", r) {
			return fmt.Sprintf("This line holds the character %U. Replace it with a plain space or quote, or remove it.", r)
		}
	}
	return usual
}
