package remote

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mainstay/mainstay/guard/cache/internal/label"
	"github.com/mainstay/mainstay/internal/redis"
)

// In Redis, each label that some answer has is a hash of two random tokens. Expiring the label deletes
// one of them, and purging it deletes both. An answer is saved with the tokens that its labels had before
// its call began, and holds for as long as they are the same. So an invalidation takes no memory, a key
// that Redis evicts only expires answers, and no clocks are compared.

const (
	// MaxValue is the size of the largest answer that is shared.
	MaxValue = 1 << 20
	// tokenMargin is how much longer than its answers a label lasts, to cover the call in between.
	tokenMargin = time.Minute
	tokenSize   = 8

	// labelScript returns a label's purge token and its expiry token, which are ARGV[1] if they are new.
	labelScript = `
redis.call('HSETNX', KEYS[1], 'purge', ARGV[1])
redis.call('HSETNX', KEYS[1], 'expiry', ARGV[1])
if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[2]) then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
return table.concat(redis.call('HMGET', KEYS[1], 'purge', 'expiry'))`
	// loadScript returns the milliseconds that a value has left, a space, and at most ARGV[1] bytes of it.
	loadScript = `return string.format('%d ', redis.call('PTTL', KEYS[1])) .. redis.call('GETRANGE', KEYS[1], 0, ARGV[1])`
)

func labelKey(l label.Label) string { return keyPrefix + "label:" + hex.EncodeToString(l[:]) }

func deleteTokens(l label.Label, status label.Status) redis.Command {
	if status == label.Purged {
		return redis.Command{"del", labelKey(l)}
	}
	return redis.Command{"hdel", labelKey(l), "expiry"}
}

// Key names an answer, and is the key that encrypts it. It is a hash of the whole request, credentials
// included, and never leaves the gateway. So only one who could make the request can read or forge its answer.
type Key [32]byte

func (k Key) name() string {
	name := label.Of("value", string(k[:]))
	return keyPrefix + "value:" + hex.EncodeToString(name[:])
}

func (k Key) cipher() cipher.AEAD {
	block, _ := aes.NewCipher(k[:])                // it has the length of a key
	aead, _ := cipher.NewGCMWithRandomNonce(block) // which takes any AES block
	return aead
}

// Slot is the place of one answer.
type Slot struct {
	Key    Key
	Labels label.Set
	// Keep is how long Redis holds the answer.
	Keep time.Duration

	// The rest is set by [Values.Load]. Value is nil if there is none that may be served.
	Value  []byte
	Age    time.Duration
	Status label.Status
	// stamp is nil if the labels' tokens are not known.
	stamp *stamp
}

// stamp sums up the tokens of an answer's labels. It is saved in front of the answer.
type stamp struct{ purge, expiry label.Label }

const stampSize = 2 * label.Size

// Values holds answers in Redis. No method waits for it, and whatever it cannot take in time is dropped.
type Values struct {
	link  *Link
	queue *queue
	quota *quota
}

// NewValues returns a store that stops when the link is closed.
func NewValues(link *Link) *Values {
	link.sharesValues.Store(true)
	v := &Values{link: link, queue: newQueue(link)}
	v.quota = newQuota(link.untilClose, v.queue.evict)
	return v
}

// Resize sets how many bytes of Redis this gateway may fill.
func (v *Values) Resize(limit uint64) { v.quota.resize(limit) }

// IsSlow reports whether Redis was lately too slow to be worth waiting for.
func (v *Values) IsSlow() bool { return v.queue.isSlow.Load() }

// Load fills in slots that have the same Keep, and then calls done on another goroutine, even if Redis fails.
func (v *Values) Load(slots []*Slot, done func()) {
	var commands []redis.Command
	for _, s := range slots {
		commands = append(commands, redis.Eval(loadScript, s.Key.name(), strconv.Itoa(2*MaxValue)))
	}
	life, places := slots[0].Keep+tokenMargin, map[label.Label]int{}
	for _, s := range slots {
		s.Status = v.link.outbox.status(s.Labels)
		for l := range s.Labels.Labels() {
			if _, known := places[l]; !known {
				places[l], commands = len(commands), append(commands, redis.Eval(labelScript, labelKey(l), newToken(), milliseconds(life)))
			}
		}
	}
	v.queue.send(commands, func(replies []string) {
		defer done()
		for i := 0; i < len(slots) && replies != nil; i++ {
			slots[i].stamp = stampOf(slots[i].Labels, func(l label.Label) string { return replies[places[l]] })
			slots[i].read(replies[i])
		}
		for l := range places {
			v.quota.add(labelKey(l), 0, life)
		}
	})
}

func newToken() string { return string(binary.BigEndian.AppendUint64(nil, rand.Uint64())) }

func milliseconds(d time.Duration) string { return strconv.FormatInt(max(1, d.Milliseconds()), 10) }

func stampOf(labels label.Set, tokensOf func(label.Label) string) *stamp {
	var purge, expiry []string
	for l := range labels.Labels() {
		tokens := tokensOf(l)
		if len(tokens) != 2*tokenSize {
			return nil
		}
		purge, expiry = append(purge, tokens[:tokenSize]), append(expiry, tokens[tokenSize:])
	}
	return &stamp{label.Of(purge...), label.Of(expiry...)}
}

// read takes the reply of loadScript. Anything that a gateway did not save under this very key counts as absent.
func (s *Slot) read(reply string) {
	digits, sealed, _ := strings.Cut(reply, " ")
	left, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || left <= 0 || left > s.Keep.Milliseconds() || s.stamp == nil || s.Status == label.Purged {
		return
	}
	saved, err := s.Key.cipher().Open(nil, nil, []byte(sealed), nil)
	if err != nil || len(saved) < stampSize || label.Label(saved) != s.stamp.purge {
		return
	}
	if label.Label(saved[label.Size:]) != s.stamp.expiry {
		s.Status = label.Expired
	}
	s.Value, s.Age = saved[stampSize:], s.Keep-time.Duration(left)*time.Millisecond
}

// Save puts an answer in a slot that has been loaded. Unless that was before the
// answer's call began, a write may have come in between, and status must be [label.Expired].
func (v *Values) Save(s *Slot, answer []byte, status label.Status) {
	if s.stamp == nil || len(answer) > MaxValue {
		v.Delete(s) // or an older answer would stay
		return
	}
	expiry := s.stamp.expiry
	if status != label.Current {
		expiry = label.Label{}
	}
	sealed := s.Key.cipher().Seal(nil, nil, slices.Concat(s.stamp.purge[:], expiry[:], answer), nil) //nolint:gosec // the cipher makes a random nonce itself
	name, size, keep := s.Key.name(), len(sealed), s.Keep
	v.queue.send([]redis.Command{{"set", name, string(sealed), "px", milliseconds(s.Keep)}}, func([]string) { v.quota.add(name, size, keep) })
}

// Delete empties a slot.
func (v *Values) Delete(s *Slot) { v.queue.send([]redis.Command{{"unlink", s.Key.name()}}, nil) }
