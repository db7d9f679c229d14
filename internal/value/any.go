package value

import (
	"encoding/json"

	"github.com/itchyny/gojq"
)

// Any decodes the value for libraries that want maps and slices. Numbers become [json.Number].
func (v Value) Any() any {
	switch v.Kind() {
	case Bool:
		return v.Truthy()
	case Number:
		return json.Number(v.String())
	case String:
		return v.Text()
	case List:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = v.Index(i).Any()
		}
		return items
	case Object:
		members := map[string]any{}
		for name, member := range v.Members() {
			members[name] = member.Any()
		}
		return members
	default:
		return nil
	}
}

// FromJQ encodes a result of gojq.
func FromJQ(result any) Value {
	encoded, err := gojq.Marshal(result)
	if err != nil {
		return Fail(err)
	}
	return FromJSON(encoded)
}

// Marshal encodes a Go value as encoding/json does. An error becomes a failed value.
func Marshal(v any) Value {
	encoded, err := json.Marshal(v)
	if err != nil {
		return Fail(err)
	}
	return FromJSON(encoded)
}
