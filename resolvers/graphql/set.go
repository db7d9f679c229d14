package graphql

import (
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
)

// set is a selection set being merged. It has no named fragments, and type
// conditions only where the type is abstract, so an object type may have another
// name in the gateway than in its service.
type set struct {
	// on is the type condition of a set that is a case of another.
	on      string
	members []*member
	byKey   map[string]*member
	cases   []*set
}

// member is one field of a set.
type member struct {
	key, name string
	// arguments is as in "(first:$v0)", or "".
	arguments string
	// alias is the client's response key, or "" when only the gateway wants the field.
	alias string
	// result is the field's type, when the client selected it.
	result *ast.Type
	sub    *set
}

// member returns the set's member with the given key, adding it if need be.
func (s *set) member(key, name string) *member {
	m := s.byKey[key]
	if m == nil {
		if s.byKey == nil {
			s.byKey = map[string]*member{}
		}
		m = &member{key: key, name: name}
		s.byKey[key], s.members = m, append(s.members, m)
	}
	return m
}

// subset returns the member's own set.
func (m *member) subset() *set {
	if m.sub == nil {
		m.sub = &set{}
	}
	return m.sub
}

// when returns the set's case for a type.
func (s *set) when(typeName string) *set {
	for _, c := range s.cases {
		if c.on == typeName {
			return c
		}
	}
	s.cases = append(s.cases, &set{on: typeName})
	return s.cases[len(s.cases)-1]
}

// asked adds to found the members with a key that the client selected, in the set or any of its cases.
func (s *set) asked(key string, found []*member) []*member {
	if s == nil {
		return found
	}
	if m := s.byKey[key]; m != nil && m.alias != "" {
		found = append(found, m)
	}
	for _, c := range s.cases {
		found = c.asked(key, found)
	}
	return found
}

func (s *set) isEmpty() bool {
	for _, c := range s.cases {
		if !c.isEmpty() {
			return false
		}
	}
	return s.members == nil
}

func (s *set) print(out *strings.Builder) {
	if s.isEmpty() {
		out.WriteString("{__typename}")
		return
	}
	separator := "{"
	for _, m := range s.members {
		if out.WriteString(separator); m.key != m.name {
			out.WriteString(m.key + ":")
		}
		if out.WriteString(m.name + m.arguments); m.sub != nil {
			m.sub.print(out)
		}
		separator = " "
	}
	for _, c := range s.cases {
		if !c.isEmpty() {
			out.WriteString(separator + "...on " + c.on)
			c.print(out)
			separator = " "
		}
	}
	out.WriteByte('}')
}
