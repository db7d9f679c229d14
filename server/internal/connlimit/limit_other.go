//go:build !unix

package connlimit

import "math"

// ForProcess returns how many descriptors clients may hold. This system sets no limit.
func ForProcess(int) int { return math.MaxInt }
