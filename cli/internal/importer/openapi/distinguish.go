package openapi

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/jq"
)

// When a discriminator does not settle a value's type, its other constants and its required properties do.

// condition holds for every value of one choice: the key is there, or it has one of some values.
type condition struct {
	key string
	// values are in JSON, with null for a key that may be missing. Without any, the key must only be there.
	values []string
}

func (c condition) String() string {
	switch len(c.values) {
	case 0:
		return "has(" + jq.Quote(c.key) + ")"
	case 1:
		return jq.Path(c.key) + " == " + c.values[0]
	}
	return "IN(" + jq.Path(c.key) + "; " + strings.Join(c.values, ", ") + ")"
}

// valuesAt returns what a choice may have at a key, or nil for anything. A key that it does not declare is taken to be missing.
func (alt *alternative) valuesAt(key string) (values []string) {
	p := alt.byKey[key]
	if p == nil {
		return []string{"null"}
	}
	for _, v := range constants(p.schema) {
		values = append(values, v.String())
	}
	if values != nil && alt.mayLack(key) {
		values = append(values, "null")
	}
	return values
}

func (alt *alternative) mayLack(key string) bool {
	p := alt.byKey[key]
	return p == nil || !p.required || annotations(p.schema).WriteOnly || allowsNull(p.schema)
}

// against returns a condition, on another key than the discriminator, that no value of the other choice meets.
func (alt *alternative) against(other *alternative, discriminator string) (condition, bool) {
	for _, p := range alt.properties {
		own, theirs := alt.valuesAt(p.key), other.valuesAt(p.key)
		if p.key != discriminator && own != nil && theirs != nil && !overlap(own, theirs) {
			return condition{p.key, own}, true
		}
	}
	for _, p := range alt.properties {
		if p.key != discriminator && p.required && !annotations(p.schema).WriteOnly && other.byKey[p.key] == nil {
			return condition{key: p.key}, true
		}
	}
	return condition{}, false
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(item string) bool { return slices.Contains(b, item) })
}

// conditions returns those that tell a choice from the others, and whether they tell it from all.
func (alt *alternative) conditions(others []*alternative, discriminator string) (all []string, complete bool) {
	complete = true
	for _, other := range others {
		if other == alt {
			continue
		} else if c, found := alt.against(other, discriminator); !found {
			complete = false
		} else if !slices.Contains(all, c.String()) {
			all = append(all, c.String())
		}
	}
	return all, complete
}

// order sorts choices so that each can be told from all that follow it, or else from those
// that share a tag with it and from as many others as can be. alike holds those that have no perfect order.
func order(choices []*alternative, discriminator string) (ordered, alike []*alternative) {
	confusion := func(alt, other *alternative) int {
		if _, found := alt.against(other, discriminator); found || other == alt {
			return 0
		} else if overlap(alt.tags, other.tags) {
			return len(choices)
		}
		return 1
	}
	confusions := map[*alternative]int{}
	for _, alt := range choices {
		for _, other := range choices {
			confusions[alt] += confusion(alt, other)
		}
	}
	for rest := slices.Clone(choices); len(rest) > 0; {
		next := slices.MinFunc(rest, func(a, b *alternative) int { return confusions[a] - confusions[b] })
		if confusions[next] > 0 && alike == nil {
			alike = slices.Clone(rest)
		}
		ordered, rest = append(ordered, next), slices.DeleteFunc(rest, func(alt *alternative) bool { return alt == next })
		for _, alt := range rest {
			confusions[alt] -= confusion(alt, next)
		}
	}
	return ordered, alike
}

// alikeWithoutTag returns the choices whose values may lack a tag, unless they can be told apart without it.
func alikeWithoutTag(all []*alternative, key string) []*alternative {
	lacking := slices.DeleteFunc(slices.Clone(all), func(alt *alternative) bool { return !alt.mayLack(key) })
	if _, alike := order(lacking, key); alike == nil {
		return nil
	}
	return lacking
}

// tagCondition returns the condition on a choice's discriminator.
func (alt *alternative) tagCondition(key string) condition {
	c := condition{key: key}
	for _, tag := range alt.tags {
		c.values = append(c.values, jq.Quote(tag))
	}
	if alt.mayLack(key) && !alt.tagged {
		c.values = append(c.values, "null")
	}
	return c
}

// tests yields, in the order to try them, the choices that a value may be when its tag
// names none or several, each with its jq condition. A base takes the values with an unknown tag.
func tests(all []*alternative, key string, hasBase bool) iter.Seq2[*alternative, string] {
	sharesTag := func(alt *alternative) bool {
		return slices.ContainsFunc(all, func(other *alternative) bool { return other != alt && overlap(alt.tags, other.tags) })
	}
	isOpen := func(alt *alternative) bool { return !hasBase && !alt.untagged && alt.textConstants(key) == nil }
	needsTag := func(alt *alternative) bool {
		return sharesTag(alt) || !hasBase && (alt.tags == nil || alt.mayLack(key) && !alt.tagged)
	}
	ordered, _ := order(slices.DeleteFunc(slices.Clone(all), func(alt *alternative) bool { return !needsTag(alt) && !isOpen(alt) }), key)

	return func(yield func(*alternative, string) bool) {
		for i, alt := range ordered {
			// A choice whose schema allows any tag is known without one, if it has something that no other has.
			conditions, complete := alt.conditions(all, key)
			if !isOpen(alt) || !complete || conditions == nil {
				if !needsTag(alt) {
					continue
				}
				tag := alt.tagCondition(key)
				conditions, _ = alt.conditions(slices.DeleteFunc(slices.Clone(ordered[i+1:]), func(other *alternative) bool {
					return alt.tags != nil && other.tags != nil && !overlap(tag.values, other.tagCondition(key).values)
				}), key)
				if alt.tags != nil || alt.untagged {
					conditions = slices.Insert(conditions, 0, tag.String())
				}
			}
			if !yield(alt, cmp.Or(strings.Join(conditions, " and "), "true")) {
				return
			}
		}
	}
}
