// Package label tells whether a cached answer has been invalidated. A [Label] names a group
// of answers, such as those with one tag. Its [Generation] records when that group was last
// expired or purged, and an answer's [Version] when the call for it began.
package label

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"slices"
)

// Size is the length of a label in bytes.
const Size = 16

// Label is the hash of a group's name. It is the same in every gateway, and is kept in the store and in Redis.
type Label [Size]byte

// All is the group that every answer is in.
var All = Of("all")

// Of returns the label of a name that has several parts.
func Of(parts ...string) Label {
	sum := Hash(parts...)
	return Label(sum[:Size])
}

// Hash returns a hash in which the parts cannot run into each other.
func Hash(parts ...string) [sha256.Size]byte {
	text := make([]byte, 0, 256)
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	return sha256.Sum256(text)
}

// Set is some labels, one after another.
type Set string

// NewSet returns the same set for the same labels, in any order. It reorders its argument.
func NewSet(labels ...Label) Set {
	slices.SortFunc(labels, func(a, b Label) int { return bytes.Compare(a[:], b[:]) })
	text := make([]byte, 0, 4*Size)
	for _, l := range slices.Compact(labels) {
		text = append(text, l[:]...)
	}
	return Set(text)
}

// Len returns the number of labels.
func (s Set) Len() int { return len(s) / Size }

// Labels yields the labels.
func (s Set) Labels() iter.Seq[Label] {
	return func(yield func(Label) bool) {
		for i := range s.Len() {
			if !yield(Label([]byte(s[i*Size:][:Size]))) {
				return
			}
		}
	}
}
