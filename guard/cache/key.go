package cache

import (
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

// itemKey names one answer. The zero key names none, and is never shared. It holds secrets.
type itemKey struct {
	field string
	// request and credentials are those of the outgoing request, without the keys of a batch.
	request, credentials string
	// item is one key of a batch.
	item string
}

func (k itemKey) isZero() bool { return k.request == "" }

// entryKey names a kept answer. It has the rule in the place of the field: fields
// of one query that share a call and a rule must all find what that call brought.
type entryKey struct {
	rule                       schema.Cache
	request, credentials, item string
}

func (k itemKey) under(rule *schema.Cache) entryKey {
	return entryKey{*rule, k.request, k.credentials, k.item}
}

// keysOf returns the function that gives the key of each item of a call.
func keysOf(call *resolvers.Call) func(item int) itemKey {
	switch {
	case call.Input.Keys != nil:
		base := keyOf(call.WithoutKeys())
		return func(item int) itemKey {
			key := base
			key.item = call.Input.Keys[item].Text()
			return key
		}
	case call.Len() > 1:
		return func(item int) itemKey { return keyOf(call.Subset([]int{item})) }
	}
	return func(int) itemKey { return keyOf(call, nil) }
}

// keyOf returns the key of a call, or none for one that could not be prepared.
func keyOf(call *resolvers.Call, err error) itemKey {
	if err != nil {
		return itemKey{}
	}
	return itemKey{
		field:       call.Field.Coordinate,
		request:     call.Request.Key(),
		credentials: call.Request.Credentials(),
	}
}
