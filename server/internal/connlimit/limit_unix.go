//go:build unix

package connlimit

import (
	"math"
	"syscall"
)

// ownDescriptors allows for the listeners, the store, the log and the admin port's clients.
const ownDescriptors = 64

// ForProcess returns how many descriptors clients may hold, when calls to services may need forCalls.
func ForProcess(forCalls int) int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt
	}
	return clientsShare(int(min(limit.Cur, math.MaxInt32)), forCalls)
}

// clientsShare leaves calls at most half of the descriptors, and at least a quarter, since Go resolvers may open some too.
func clientsShare(all, forCalls int) int {
	spare := all - ownDescriptors
	return max(spare-min(max(forCalls, spare/4), spare/2), all/4)
}
