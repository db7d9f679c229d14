package resilience

import (
	"hash/maphash"
	"math/rand/v2"
	"sync/atomic"

	"github.com/mainstay/mainstay/resolvers"
)

var hashSeed = maphash.MakeSeed()

func hash[T comparable](v T) uint64 { return maphash.Comparable(hashSeed, v) }

// The traits of a call. Failures that all have one of them in common may be caused by it.
const (
	byField = iota
	byInput
	byCredentials
	byAccount
	byConnection
	traitCount
)

// fingerprint holds a hash of each trait of a call.
type fingerprint [traitCount]uint64

func fingerprintOf(call *resolvers.Call) (f fingerprint) {
	// A Go resolver's key runs the program's code, and a timer may be the caller here.
	defer func() {
		if recover() != nil {
			f[byInput] = rand.Uint64()
		}
	}()
	caller := call.Input.Caller
	f[byField], f[byCredentials] = hash(call.Field.Coordinate), hash(call.Request.Credentials())
	f[byAccount], f[byConnection] = hash(caller.Account()), hash(caller.Connection)
	switch key := call.Request.Key(); {
	case key != "":
		f[byInput] = hash(key)
	case call.Field.Root != "":
		f[byInput] = hash([2]string{call.Field.Coordinate, call.Input.Args.String()})
	default:
		f[byInput] = rand.Uint64() // Nothing tells its parents apart, so it equals no other call.
	}
	return f
}

// request is equal for calls that a service cannot tell apart.
func (f fingerprint) request() uint64 {
	return hash([3]uint64{f[byField], f[byInput], f[byCredentials]})
}

// answeredRequests keeps a small count for each recently answered request, by its hash. It has a fixed size,
// so clients cannot make it grow. A race or a collision may lose a count, and the request then passes for a new one.
type answeredRequests [1 << 14]atomic.Uint64

// maxCount is also the mask of the bits in which an entry holds its count. The others hold the hash.
const maxCount = 0xff

func (a *answeredRequests) entry(key uint64) *atomic.Uint64 { return &a[key%uint64(len(a))] }

func (a *answeredRequests) get(key uint64) int {
	if e := a.entry(key).Load(); e&^maxCount == key&^maxCount {
		return int(e & maxCount)
	}
	return 0
}

func (a *answeredRequests) set(key uint64, count int) {
	a.entry(key).Store(key&^maxCount | uint64(min(count, maxCount)))
}
