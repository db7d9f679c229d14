package resilience

import (
	"slices"
	"time"
)

// maxDistinct is the most values of one trait that failures may have, and still be put down to those values.
const maxDistinct = 8

// failures describes some failed calls by what they have in common.
type failures struct {
	count int
	since time.Time
	// traits holds the distinct values of each trait, and requests the distinct client requests.
	traits   [traitCount]distinct
	requests distinct
}

// distinct is a few hashes, or else too many to list.
type distinct struct {
	values  []uint64
	tooMany bool
}

func (d *distinct) add(value uint64, limit int) {
	if d.tooMany || slices.Contains(d.values, value) {
		return
	}
	d.values = append(d.values, value)
	d.tooMany = len(d.values) > limit
}

// add takes note of a failure. A trait with more than limit values no longer explains anything.
func (fs *failures) add(f failure, limit int) {
	if fs.count++; fs.count == 1 {
		fs.since = f.at
	}
	for trait, value := range f.fingerprint {
		fs.traits[trait].add(value, limit)
	}
	fs.requests.add(f.requestID, maxDistinct)
}

// resemble reports whether a call is like the failed ones in every trait that might explain them.
func (fs *failures) resemble(f fingerprint) bool {
	for trait, value := range f {
		if d := &fs.traits[trait]; !d.tooMany && !slices.Contains(d.values, value) {
			return false
		}
	}
	return true
}

// inputsVary reports whether too many inputs have failed to list them.
func (fs *failures) inputsVary() bool { return fs.traits[byInput].tooMany }

// failure is one failed attempt.
type failure struct {
	fingerprint fingerprint
	requestID   uint64
	at          time.Time
	// confirmed is set when one client with bad input cannot have caused many such failures.
	confirmed bool
}
