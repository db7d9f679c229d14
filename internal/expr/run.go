package expr

import (
	"context"
	"errors"
	"iter"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/mainstay/mainstay/internal/value"
)

var errSeveral = errors.New("the expression gives several values; put it in [ ] for a list")

// run evaluates the expression with gojq, decoding only what it can read.
func (e *Expr) run(dot value.Value, env *Env) (value.Value, error) {
	if env.watch.start(); env.watch.err != nil {
		return value.Value{}, env.watch.err
	}
	var subject any
	var bound []any
	for i := range inputCount {
		input := Inputs(1 << i)
		if e.uses&input == 0 {
			continue
		}
		decoded, err := decode(env.input(input, dot), &e.reads[i])
		switch {
		case err != nil:
			return value.Value{}, err
		case input == Dot:
			subject = decoded
		default:
			bound = append(bound, decoded)
		}
	}
	ctx := &timed{context.Background(), env.watch}
	defer func() { env.watch = ctx.watch }()
	results := e.code.RunWithContext(ctx, subject, bound...)
	result, found := results.Next()
	if !found {
		return value.Value{}, nil
	}
	if err, failed := result.(error); failed {
		return value.Value{}, e.runError(err)
	}
	if second, more := results.Next(); more {
		if err, failed := second.(error); failed {
			return value.Value{}, e.runError(err)
		}
		return value.Value{}, errSeveral
	}
	switch result := result.(type) {
	case string:
		env.watch.made += len(result)
		return value.NewString(result), nil
	case bool:
		return value.NewBool(result), nil
	case int:
		return value.NewInt(int64(result)), nil
	}
	encoded := value.FromJQ(result)
	env.watch.made += value.Footprint(encoded)
	return encoded, encoded.Err()
}

// runError returns the error for one of gojq's. It cuts the message off where
// gojq starts to quote a value, if that value could be a secret.
func (e *Expr) runError(err error) error {
	if errors.Is(err, haltForClaim) {
		return ErrMissingClaim
	}
	_, raised := errors.AsType[gojq.ValueError](err)
	if at := strings.IndexAny(err.Error(), `"({[`); at >= 0 && !raised && e.uses&(Args|Claims|Headers|Callback) != 0 {
		return errors.New(strings.TrimRight(err.Error()[:at], " :"))
	}
	return err
}

var everything = &Reads{Whole: true}

// decode returns as much of v as reads names, in gojq's types.
func decode(v value.Value, reads *Reads) (_ any, err error) {
	switch v.Kind() {
	case value.Failed:
		return nil, v.Err()
	case value.List:
		each := everything
		if !reads.Whole && reads.Members == nil && reads.Items != nil {
			each = reads.Items
		}
		items := make([]any, v.Len())
		for i := range items {
			if items[i], err = decode(v.Index(i), each); err != nil {
				return nil, err
			}
		}
		return items, nil
	case value.Object:
		return decodeObject(v, reads)
	default:
		return v.Any(), nil
	}
}

func decodeObject(v value.Value, reads *Reads) (_ map[string]any, err error) {
	members := make(map[string]any, len(reads.Members))
	if reads.Whole || reads.Items != nil {
		for name, member := range membersOf(v) {
			if members[name], err = decode(member, everything); err != nil {
				return nil, err
			}
		}
		return members, nil
	}
	for name, part := range reads.Members {
		if members[name], err = decode(v.Get(name), part); err != nil {
			return nil, err
		}
	}
	return members, nil
}

// membersOf yields an object's members with their failures, which [value.Value.Members] shows as null.
func membersOf(object value.Value) iter.Seq2[string, value.Value] {
	return func(yield func(string, value.Value) bool) {
		for name, member := range object.Members() {
			if object.Native() != nil {
				if own := object.Get(name); own.Exists() {
					member = own
				}
			}
			if !yield(name, member) {
				return
			}
		}
	}
}
