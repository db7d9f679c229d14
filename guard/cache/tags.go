package cache

import (
	"fmt"

	"github.com/mainstay/mainstay/guard/cache/internal/label"
	"github.com/mainstay/mainstay/internal/coerce"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// maxTags is how many tags one answer may have, and one write may name.
const maxTags = 1000

var errTooManyTags = resolvers.Errorf(resolvers.LimitExceeded, "The arguments give more than %d cache tags.", maxTags)

// appendTags evaluates `tags`, which gives a string, a number or null, or a list of those.
func appendTags(dst []label.Label, tags *expr.Expr, in *resolvers.Input, parent value.Value) ([]label.Label, error) {
	given, err := tags.Eval(parent, in.Env(parent, tags.Uses()))
	if err != nil {
		return nil, err
	}
	if given.Kind() != value.List {
		given = value.NewList([]value.Value{given})
	}
	if len(dst)+given.Len() > maxTags {
		return nil, errTooManyTags
	}
	for _, tag := range given.Items() {
		switch kind := tag.Kind(); kind {
		case value.String, value.Number:
			dst = append(dst, tagLabel(tag.Text()))
		case value.Null:
		default:
			return nil, fmt.Errorf("a tag is %v, not a string", kind)
		}
	}
	return dst, nil
}

// tagsOf returns the tags of one item of a call. In a batch, $keys holds that item's key alone.
func (p *policy) tagsOf(call *resolvers.Input, i int) (label.Set, error) {
	in, parent := *call, call.Parents[0]
	switch {
	case p.field.Federated:
		return p.tagsOfFetch(in, i)
	case in.Keys == nil:
		parent = in.Parents[i]
	case in.KeyOrigins != nil:
		parent, in.Args = in.KeyOrigins[i].Parent, in.KeyOrigins[i].Args
		fallthrough
	default:
		in.Keys = in.Keys[i : i+1]
	}
	tags, err := appendTags(nil, p.field.Cache.Tags, &in, parent)
	return label.NewSet(tags...), err
}

// tagsOfFetch is tagsOf for a field of a supergraph. Its parent is the entity's representation, and its
// call may ask for it under several aliases, each with arguments of its own.
func (p *policy) tagsOfFetch(in resolvers.Input, i int) (_ label.Set, err error) {
	rule, parent := p.field.Cache, in.Parents[i]
	for _, input := range [...]expr.Inputs{expr.Dot, expr.Parent} {
		members, _ := rule.Tags.Members(input)
		for _, name := range members {
			if !parent.Get(name).Exists() {
				return "", fmt.Errorf("they read .%s, which is not part of the key that the subgraph is sent", name)
			}
		}
	}
	var tags []label.Label
	for _, selected := range in.Info.Selection(in.ParentIndexes[i]).Subfields.Objects() {
		for _, s := range selected {
			if in.Args, err = coerce.Arguments(p.schema.Full, s.Def.Def.Arguments, s.Nodes[0].Arguments, in.Info.Variables()); err != nil {
				return "", err
			}
			if tags, err = appendTags(tags, rule.Tags, &in, parent); err != nil {
				return "", err
			}
		}
	}
	return label.NewSet(tags...), nil
}
