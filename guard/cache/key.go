package cache

import (
	"time"

	"github.com/mainstay/mainstay/guard/cache/internal/label"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

// itemKey names one answer. The zero key names none, and is never shared. It holds secrets.
type itemKey struct {
	field string
	answerKey
}

func (k itemKey) isZero() bool { return k.request == "" }

// isPublic reports whether the request takes nothing from its caller.
func (k itemKey) isPublic() bool { return !k.isZero() && k.credentials == "" }

type answerKey struct {
	// request and credentials are those of the outgoing request, without the keys of a batch.
	request, credentials string
	// item is one key of a batch.
	item string
	// tags are part of the key so that nobody is served an answer that their own tags would not expire.
	tags label.Set
}

// entryKey names a kept answer. It has the rule's times in the place of the field: fields
// of one query that share a call and a rule must all find what that call brought.
type entryKey struct {
	times [3]time.Duration
	answerKey
}

func (k itemKey) under(rule *schema.Cache) entryKey {
	return entryKey{[...]time.Duration{rule.TTL, rule.StaleWhileRevalidate, rule.StaleIfError}, k.answerKey}
}

// callKeys gives the key of each item of a call.
type callKeys struct {
	policy *policy
	call   *resolvers.Call
	// base is the key of the call, less any batch's keys. It is unused when the call has many parents.
	base itemKey
}

func (p *policy) keysOf(call *resolvers.Call) callKeys {
	keys := callKeys{policy: p, call: call}
	if call.Input.Keys != nil {
		keys.base = keyOf(call.WithoutKeys())
	} else if call.Len() == 1 {
		keys.base = keyOf(call, nil)
	}
	return keys
}

func (k callKeys) at(i int) itemKey {
	key := k.base
	if in := &k.call.Input; in.Keys != nil {
		key.item = in.Keys[i].Text()
	} else if k.call.Len() > 1 {
		key = keyOf(k.call.Subset([]int{i}))
	}
	if k.policy.field.Cache.Tags != nil && !key.isZero() {
		var err error
		if key.tags, err = k.policy.tagsOf(&k.call.Input, i); err != nil {
			k.policy.warn("@cache keeps nothing when its tags cannot be worked out", "error", err)
			return itemKey{}
		}
	}
	return key
}

// keyOf returns the key of a call, or none for one that could not be prepared.
func keyOf(call *resolvers.Call, err error) itemKey {
	if err != nil {
		return itemKey{}
	}
	return itemKey{call.Field.Coordinate, answerKey{request: call.Request.Key(), credentials: call.Request.Credentials()}}
}
