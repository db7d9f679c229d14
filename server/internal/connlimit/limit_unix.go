//go:build unix

package connlimit

import (
	"math"
	"syscall"
)

// ownDescriptors allows for the listeners, the store, the log and the admin port's clients.
const ownDescriptors = 64

// ForProcess returns how many descriptors clients may hold: half of those that the process has to spare.
func ForProcess() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt
	}
	all := int(min(limit.Cur, math.MaxInt32))
	return max((all-ownDescriptors)/2, all/4)
}
