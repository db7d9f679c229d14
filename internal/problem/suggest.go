package problem

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxListed is the longest list of names that is worth reading in a hint.
const maxListed = 24

// DidYouMean returns a hint that offers the known name nearest to a misspelt one,
// or otherwise when none is near.
func DidYouMean(name string, known iter.Seq[string], otherwise string) string {
	folded := fold(name)
	best, least := "", len(folded)/3+2
	for candidate := range known {
		other := fold(candidate)
		if gap := len(other) - len(folded); gap > least || -gap > least {
			continue
		}
		distance := levenshtein.ComputeDistance(folded, other)
		if distance >= max(len(folded), len(other)) {
			continue
		}
		if distance < least || distance == least && best != "" && candidate < best {
			best, least = candidate, distance
		}
	}
	if best == "" {
		return otherwise
	}
	return fmt.Sprintf("Did you mean %q?", best)
}

// Choose is [DidYouMean] for a closed set of names: when none is near, it lists them.
func Choose(name string, known iter.Seq[string]) string {
	names := slices.Sorted(known)
	switch {
	case len(names) == 0:
		return "Remove it."
	case len(names) > maxListed:
		return DidYouMean(name, known, "Use one of "+strings.Join(names[:maxListed], ", ")+", and so on.")
	}
	return DidYouMean(name, known, "Use one of: "+strings.Join(names, ", ")+".")
}

// fold makes max_concurrent, max-concurrent and MaxConcurrent the same word.
func fold(name string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(name), "_", ""), "-", "")
}
