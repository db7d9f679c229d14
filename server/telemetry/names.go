package telemetry

import (
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/internal/schema"
)

// Clients choose their operations' names, so all that is kept by name is bounded.
const (
	maxNames = 256
	// maxNamesPerAddress leaves room for the names of others, whatever one client sends.
	maxNamesPerAddress = maxNames / 2
	maxNameLength      = 100
	// maxLostFields is the most fields that one name counts in one [Step].
	maxLostFields = 32
	// forgetAfter is how long a name that nobody sends keeps its place, if no other needs it.
	forgetAfter = 15 * time.Minute
)

// nameTable counts requests by the name of their operation. When there is no room for a new name,
// it gets a place only on coming again, and only that of a name which has not come twice in the last
// [MaxWindow]. So invented names never displace one that is in use.
type nameTable struct {
	// byKind holds a map from name to *nameCounts for each of requestKinds. Requests read it without a lock.
	byKind [len(requestKinds)]sync.Map
	// others counts the requests whose names have no place.
	others nameCounts

	mu        sync.Mutex // guards the rest, and changes to byKind
	entries   []*nameCounts
	byAddress map[string]int
	// turnedAway holds the hashes of some of the latest names that got no place.
	turnedAway [2048]uint64
	seed       maphash.Seed
}

type nameCounts struct {
	kind int
	name string
	// address is that of the client who first sent the name.
	address string
	series
	// latest and previous are the times of the last two requests, in Unix seconds.
	latest, previous atomic.Int64

	mu sync.Mutex
	// lost counts the requests of the current Step that went without each field.
	lost map[FieldKey]uint64
}

func newNameTable() *nameTable {
	return &nameTable{byAddress: map[string]int{}, seed: maphash.MakeSeed()}
}

// counts returns where to count a request that ended at now. kind is an index into requestKinds.
func (t *nameTable) counts(kind int, name, address string, now time.Time) *nameCounts {
	name = name[:min(len(name), maxNameLength)] // a name is ASCII
	known, ok := t.byKind[kind].Load(name)
	if !ok {
		return t.add(kind, name, address, now.Unix())
	}
	c := known.(*nameCounts)
	if second := now.Unix(); c.previous.Load() != second { // so a busy name is written to only twice a second
		c.previous.Store(c.latest.Swap(second))
	}
	return c
}

func (t *nameTable) add(kind int, name, address string, now int64) *nameCounts {
	t.mu.Lock()
	defer t.mu.Unlock()
	if added, ok := t.byKind[kind].Load(name); ok { // by another request, while this one waited
		return added.(*nameCounts)
	}
	hasItsShare := t.byAddress[address] >= maxNamesPerAddress
	isFull := hasItsShare || len(t.entries) >= maxNames
	if isFull && (!t.cameBefore(name) || !t.evict(now, func(c *nameCounts) bool { return !hasItsShare || c.address == address })) {
		return &t.others
	}
	// The copies let go of the request's text.
	c := &nameCounts{kind: kind, name: strings.Clone(name), address: strings.Clone(address)}
	if c.latest.Store(now); isFull {
		c.previous.Store(now)
	}
	t.entries = append(t.entries, c)
	t.byAddress[c.address]++
	t.byKind[kind].Store(c.name, c)
	return c
}

// cameBefore reports whether a name was turned away lately, and remembers that it has come now.
func (t *nameTable) cameBefore(name string) bool {
	hash := maphash.String(t.seed, name)
	slot := &t.turnedAway[hash%uint64(len(t.turnedAway))]
	came := *slot == hash
	*slot = hash
	return came
}

// evict removes the longest idle of the candidates that are not in use, and reports whether there was one.
func (t *nameTable) evict(now int64, isCandidate func(*nameCounts) bool) bool {
	var idlest *nameCounts
	for _, c := range t.entries {
		isInUse := now-c.previous.Load() <= int64(MaxWindow.Seconds())
		if !isInUse && isCandidate(c) && (idlest == nil || c.latest.Load() < idlest.latest.Load()) {
			idlest = c
		}
	}
	if idlest != nil {
		t.remove(func(c *nameCounts) bool { return c == idlest })
	}
	return idlest != nil
}

func (t *nameTable) remove(matches func(*nameCounts) bool) {
	t.entries = slices.DeleteFunc(t.entries, func(c *nameCounts) bool {
		if !matches(c) {
			return false
		}
		t.byKind[c.kind].Delete(c.name)
		if t.byAddress[c.address]--; t.byAddress[c.address] == 0 {
			delete(t.byAddress, c.address)
		}
		return true
	})
}

// current forgets the names that have been idle for long, and returns the counts of the rest and of the others.
func (t *nameTable) current(now time.Time) []*nameCounts {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.remove(func(c *nameCounts) bool { return c.latest.Load() < now.Add(-forgetAfter).Unix() })
	return append(slices.Clone(t.entries), &t.others)
}

func (c *nameCounts) countLost(fields []*schema.Field) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lost == nil {
		c.lost = map[FieldKey]uint64{}
	}
	for _, field := range fields {
		if key := (FieldKey{field.Service, field.Coordinate}); len(c.lost) < maxLostFields || c.lost[key] > 0 {
			c.lost[key]++
		}
	}
}

// takeLost returns the losses of the current Step, and begins the next.
func (c *nameCounts) takeLost() map[FieldKey]uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	lost := c.lost
	c.lost = nil
	return lost
}

// copyLost returns the losses of the current Step so far.
func (c *nameCounts) copyLost() map[FieldKey]uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.lost)
}
